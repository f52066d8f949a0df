package io.github.clickhouselock.camel.idempotent;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.keys.StoredKeys.Standing;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.camel.Exchange;
import org.apache.camel.support.LRUCacheFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The keys of file consumers. A file whose key can change also gets a lock on its name, so that no two nodes have it. */
final class FileKeys {
    private static final Logger LOG = LoggerFactory.getLogger(FileKeys.class);
    private static final String FILE_LOCK = "#file:";
    private static final int REMEMBERED_SIGHTINGS = 10_000;

    private final KeysInProgress keys;
    private final FilesAhead ahead;
    private final Map<String, Integer> sightings = LRUCacheFactory.newLRUCache(16, REMEMBERED_SIGHTINGS, false);

    FileKeys(KeysInProgress keys) {
        this.keys = keys;
        ahead = new FilesAhead(keys);
    }

    /** True if this work has the key. A consumer with a read lock and {@code idempotent=true} asks twice. */
    boolean start(FileWork work, String key) {
        StartedKey own = keys.started(key);
        if (own != null) {
            return own.work() instanceof Turn turn
                    && turn.work.equals(work)
                    && own.lease().isValid();
        }
        boolean isByPath = !work.file().hasKeyExpression() && !work.file().staysWhenFinished() && work.hasKey(key);
        FilesAhead.Answer answer = isByPath ? ahead.of(work, key).orElse(null) : null;
        if (answer != null) {
            return answer.lease() != null && take(work, key, answer.lease());
        }
        Standing standing = work.file().staysWhenFinished() ? keys.lookAndKeep(key) : keys.lookInPoll(key);
        if (standing == Standing.FINISHED) {
            explainIfItLingers(work.file(), key);
        }
        return standing == Standing.FREE && take(work, key);
    }

    private boolean take(FileWork work, String key, Lease takenAhead) {
        if (!takenAhead.isValid() || !work.file().isAsListed()) {
            PendingKey.release(takenAhead);
            return false;
        }
        Turn turn = new Turn(work, List.of());
        StartedKey entry = keys.startUnfinished(takenAhead, key, turn);
        if (entry != null) {
            work.take(List.of(takenAhead), () -> turn.end(entry));
        }
        return entry != null;
    }

    private boolean take(FileWork work, String key) {
        List<PendingKey> tries = new ArrayList<>(List.of(keys.tryLock(key)));
        if (work.file().hasKeyExpression()) {
            tries.add(keys.tryLock(FILE_LOCK + work.file().name()));
        }
        StartedKey entry = null;
        try {
            List<Lease> leases =
                    tries.stream().flatMap(each -> each.join().stream()).toList();
            // Another node may have loaded or moved the file between the listing and the locks.
            if (leases.size() == tries.size() && work.file().isAsListed()) {
                Turn turn = new Turn(work, leases.subList(1, leases.size()));
                entry = keys.startUnder(leases.get(0), key, turn);
                if (entry != null) {
                    StartedKey started = entry;
                    work.take(leases, () -> turn.end(started));
                }
            }
            return entry != null;
        } finally {
            if (entry == null) {
                tries.stream().map(PendingKey::discard).toList().forEach(CompletableFuture::join);
            }
        }
    }

    // On the second poll that finds it, because the node that has finished a file needs a moment to move it.
    private void explainIfItLingers(FileWork.Listed file, String key) {
        if (!file.staysWhenFinished() && sightings.merge(key, 1, (seen, one) -> Math.min(seen + one, 3)) == 2) {
            LOG.info(
                    "File {} is not loaded, because its key {} is already finished. To load it again, run clickhouse-lock keys forget, call remove(key)"
                            + " on the repository, or give it another name. With"
                            + " idempotentKey=${file:name}-${file:modified}, a changed file is a new one",
                    Text.quote(file.name()),
                    Text.quote(key));
        }
    }

    /** A file's turn at its key. The locks last until Camel has moved the file, whenever it removes the key. */
    private final class Turn implements StartedKey.Work {
        private final FileWork work;
        private final List<Lease> fileLocks;

        Turn(FileWork work, List<Lease> fileLocks) {
            this.work = work;
            this.fileLocks = fileLocks;
        }

        @Override
        public boolean isEndedBy(@Nullable Exchange exchange) {
            return true;
        }

        @Override
        public boolean givesBackLater(Caller caller) {
            return !work.isOver() || caller == Caller.FILE_POLL;
        }

        // What was loaded is the file as it had become, which the next poll must not take for a new one.
        @Override
        public void finished(StartedKey entry) {
            String later = work.hasKey(entry.key()) ? work.file().laterKey() : null;
            if (later != null && !later.equals(entry.key())) {
                keys.mark(later);
            }
        }

        void end(StartedKey entry) {
            List<CompletableFuture<?>> releases = new ArrayList<>();
            fileLocks.forEach(lease -> releases.add(PendingKey.release(lease)));
            if (!(work.wasRouted() && work.file().isReleasedLate())) {
                releases.add(keys.giveBackSoon(entry));
            }
            // Files that end one after the other on one thread then share their statements.
            if (!work.isLeftBehind()) {
                releases.forEach(CompletableFuture::join);
            }
        }
    }
}
