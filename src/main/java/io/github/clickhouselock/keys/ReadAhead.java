package io.github.clickhouselock.keys;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.Futures;
import io.github.clickhouselock.store.KeyStore;
import io.github.clickhouselock.store.KeyStore.Mark;
import io.github.clickhouselock.store.Loop;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One repository's marks, read in pages once polls meet finished keys in a row. It can tell that a key is finished, and
 * never that it is not. It lives on the loop.
 */
final class ReadAhead {
    private static final Logger LOG = LoggerFactory.getLogger(ReadAhead.class);
    /** How long a key that another node has forgotten may pass for finished. */
    private static final long LIFE = TimeUnit.SECONDS.toNanos(5);

    private static final int STREAK = 2;
    private static final int PAGE = 10_000;
    private static final int MOST_PAGES = 10;
    /** A full page costs about as much as this many single looks. Only one that has saved them is followed by another. */
    private static final int PAGE_COST = 16;
    /** The single looks that follow a wasted page, which make its cost negligible. */
    private static final int REST = 1000;

    private final Loop loop;
    private final String prefix;
    private @Nullable Snapshot snapshot;
    private int streak;
    private int rest;

    ReadAhead(Loop loop, String prefix) {
        this.loop = loop;
        this.prefix = prefix;
    }

    /** The mark as if it had been seen just now. Empty if the table must be asked. */
    Optional<Mark> find(String name) {
        Snapshot current = current();
        return current == null ? Optional.empty() : current.find(name);
    }

    /** Hears what the table said of a key, and may read a page. It never fails. */
    CompletableFuture<Void> looked(KeyStore keys, boolean finished) {
        Snapshot current = current();
        if (finished && rest > 0) {
            rest--;
            return completedFuture(null);
        }
        streak = finished ? Math.min(streak + 1, STREAK) : 0;
        if (streak < STREAK || (current != null && !current.deservesNextPage())) {
            return completedFuture(null);
        }
        streak = 0;
        if (current == null) {
            current = new Snapshot();
            snapshot = current;
        }
        return current.readPage(keys);
    }

    /** This client has written or removed a mark. */
    void changed(String name) {
        if (snapshot != null) {
            snapshot.remove(name);
        }
    }

    void drop() {
        if (snapshot != null) {
            snapshot.end.cancel();
            snapshot = null;
        }
    }

    // The alarm only frees the memory, since it may be late.
    private @Nullable Snapshot current() {
        if (snapshot != null && loop.nanoTime() - snapshot.begunAt >= LIFE) {
            expire();
        }
        return snapshot;
    }

    /** Drops what was read, and rests if that was of no use. */
    void expire() {
        if (snapshot != null && snapshot.wasWasted()) {
            rest = REST;
        }
        drop();
    }

    /** {@code askedAt} is before the server read its clock, so an age that is counted from it is never too low. */
    private record Known(Mark mark, long askedAt, int page) {}

    private final class Snapshot {
        final long begunAt = loop.nanoTime();
        final Loop.Alarm end = loop.schedule(LIFE, ReadAhead.this::expire);
        private final Map<String, Known> marks = new HashMap<>();
        private final Set<String> changedWhileReading = new HashSet<>();
        private String after = "";
        private int pages;
        private int hitsOnLastPage;
        private boolean reading;
        private boolean complete;

        Optional<Mark> find(String name) {
            Known known = marks.get(name);
            if (known == null) {
                return Optional.empty();
            }
            Mark mark = known.mark();
            long now = mark.seenAt() + TimeUnit.NANOSECONDS.toMicros(loop.nanoTime() - known.askedAt());
            if (now >= mark.expiresAt()) {
                return Optional.empty();
            }
            if (known.page() == pages) {
                hitsOnLastPage++;
            }
            return Optional.of(new Mark(name, mark.version(), mark.expiresAt(), now));
        }

        boolean deservesNextPage() {
            return !reading && !complete && pages < MOST_PAGES && hitsOnLastPage >= PAGE_COST;
        }

        boolean wasWasted() {
            return pages == 1 && !complete && hitsOnLastPage < PAGE_COST;
        }

        void remove(String name) {
            marks.remove(name);
            if (reading) {
                changedWhileReading.add(name);
            }
        }

        CompletableFuture<Void> readPage(KeyStore keys) {
            long askedAt = loop.nanoTime();
            reading = true;
            pages++;
            hitsOnLastPage = 0;
            return Futures.calling(() -> keys.list(prefix, after, PAGE))
                    .thenAccept(page -> add(page, askedAt))
                    .exceptionally(failure -> {
                        LOG.debug("Could not read finished keys ahead", failure);
                        return null;
                    })
                    .thenRun(() -> {
                        reading = false;
                        changedWhileReading.clear();
                    });
        }

        private void add(List<Mark> page, long askedAt) {
            for (Mark mark : page) {
                after = mark.name();
                if (!changedWhileReading.contains(mark.name())) {
                    marks.put(mark.name(), new Known(mark, askedAt, pages));
                }
            }
            complete = page.size() < PAGE;
        }
    }
}
