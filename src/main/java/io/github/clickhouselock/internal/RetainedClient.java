package io.github.clickhouselock.internal;

/** A Camel context plugin that names a client which its component must keep open, because another owner closes it. */
public record RetainedClient(AutoCloseable client) {}
