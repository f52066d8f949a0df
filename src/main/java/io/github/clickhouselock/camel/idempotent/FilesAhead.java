package io.github.clickhouselock.camel.idempotent;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.keys.StoredKeys.Standing;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Takes the keys of a poll's next files together, while its consumer does not wait for its exchanges and so would wait only for
 * their locks. A consumer that does wait gets one key at a time, and leaves the other files to other nodes.
 */
final class FilesAhead {
    private static final int MOST = 128;

    /** A consumer that has stopped, or has met a slow file, must not keep the rest from other nodes. */
    private static final Executor IF_UNUSED = CompletableFuture.delayedExecutor(2, TimeUnit.SECONDS, Runnable::run);

    private final KeysInProgress keys;
    private final Map<String, Answer> answers = new HashMap<>();
    private CompletableFuture<?> givenBack = completedFuture(null);
    private final ThreadLocal<Run> ofConsumer = ThreadLocal.withInitial(Run::new);

    /** With a lease, the key is free and not finished. Without one, other work has it. */
    record Answer(@Nullable Lease lease) {}

    private static final class Run {
        @Nullable
        FileWork previous;

        int length;
    }

    FilesAhead(KeysInProgress keys) {
        this.keys = keys;
    }

    /** For a file whose key is its path. Empty if the caller must ask by itself. */
    Optional<Answer> of(FileWork work, String key) {
        Run run = ofConsumer.get();
        FileWork previous = run.previous;
        run.previous = work;
        if (previous == null || !previous.isFollowedBy(work) || (previous.wasRouted() && previous.isOver())) {
            run.length = 0;
        } else if (previous.wasRouted()) {
            previous.leaveBehind();
            run.length++;
        }
        Answer known = take(key);
        if (known != null || run.length <= 1) {
            return Optional.ofNullable(known);
        }
        ask(work.pathsFromHere().limit(Math.min(MOST, 4L * run.length)).toList());
        return Optional.ofNullable(take(key));
    }

    /** A key that is still being given back would pass for another node's, and its file would be overtaken. */
    private @Nullable Answer take(String key) {
        CompletableFuture<?> pending;
        synchronized (this) {
            Answer answer = answers.remove(key);
            if (answer != null) {
                return answer;
            }
            pending = givenBack;
        }
        pending.join();
        return null;
    }

    private void ask(List<String> paths) {
        List<Standing> standings = keys.look(paths);
        Map<String, PendingKey> tries = new LinkedHashMap<>();
        Map<String, Answer> found = new HashMap<>();
        try {
            for (int i = 0; i < paths.size(); i++) {
                if (standings.get(i) == Standing.FREE) {
                    tries.put(paths.get(i), keys.tryLock(paths.get(i)));
                } else if (standings.get(i) == Standing.IN_PROGRESS) {
                    found.put(paths.get(i), new Answer(null));
                }
            }
            Map<String, Lease> granted = new LinkedHashMap<>();
            tries.forEach((path, attempt) -> attempt.join()
                    .ifPresentOrElse(lease -> granted.put(path, lease), () -> found.put(path, new Answer(null))));
            Iterator<Boolean> isFinished =
                    keys.areFinished(List.copyOf(granted.values())).iterator();
            granted.forEach((path, lease) -> {
                if (!isFinished.next()) {
                    found.put(path, new Answer(lease));
                    tries.remove(path);
                }
            });
        } finally {
            tries.values().forEach(PendingKey::discard);
        }
        keep(found);
        IF_UNUSED.execute(() -> giveBack(found));
    }

    /** An answer that is there already has the lease for which this one was refused. */
    private synchronized void keep(Map<String, Answer> found) {
        found.forEach((path, answer) ->
                answers.merge(path, answer, (earlier, later) -> later.lease() == null ? earlier : later));
    }

    private synchronized void giveBack(Map<String, Answer> found) {
        found.forEach((path, answer) -> {
            if (answers.remove(path, answer) && answer.lease() != null) {
                givenBack = CompletableFuture.allOf(givenBack, PendingKey.release(answer.lease()));
            }
        });
    }
}
