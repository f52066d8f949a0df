package io.github.clickhouselock.camel.hold;

import io.github.clickhouselock.LockClient;

/** A Camel context plugin that names a client which its component must keep open, because another owner closes it. */
public record RetainedClient(LockClient client) {}
