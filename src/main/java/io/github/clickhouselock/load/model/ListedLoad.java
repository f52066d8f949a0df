package io.github.clickhouselock.load.model;

/** A load as an operator sees it. The outcome is in upper case, and times are in microseconds; the end is zero while there is none. */
public record ListedLoad(
        String table,
        String id,
        String outcome,
        Mode mode,
        long rows,
        long bytes,
        String digest,
        String reason,
        String owner,
        long startedAt,
        long endedAt) {}
