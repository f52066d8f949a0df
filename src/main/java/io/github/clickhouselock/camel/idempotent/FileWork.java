package io.github.clickhouselock.camel.idempotent;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockLostException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One file, from the poll that lists it until its consumer lets go of it. It needs no class of camel-file. */
final class FileWork {
    /** A consumer computes a file's key just before it calls the repository, which is how a call gets its file. */
    private static final ThreadLocal<FileWork> ASKED_ABOUT = new ThreadLocal<>();

    /** What the consumer knows of the file. */
    interface Listed {
        /** Its path below the consumer's folder, which is the same on every node. */
        String name();

        /** Whether its key can change while it stays the same file. */
        boolean hasKeyExpression();

        /** Whether a finished file is meant to stay in the folder. */
        boolean staysWhenFinished();

        /** Whether its read lock is released after the consumer has let go of it. */
        boolean isReleasedLate();

        /** False if it has gone or has changed since it was listed. */
        boolean isAsListed();

        /** The key of the file as its route got it, if it has changed since this work took it. */
        @Nullable
        String laterKey();
    }

    private enum Stage {
        LISTED,
        ROUTED,
        OVER
    }

    private final List<Lease> leases = new CopyOnWriteArrayList<>();
    private final List<Runnable> atEnd = new CopyOnWriteArrayList<>();
    private volatile Stage stage = Stage.LISTED;
    private volatile boolean routed;
    private volatile @Nullable Listed listed;
    private volatile @Nullable String key;
    private volatile boolean taken;
    private volatile @Nullable String path;
    private volatile @Nullable FileWork next;
    private volatile boolean isLeftBehind;

    static @Nullable FileWork askedAboutBy(Caller caller) {
        FileWork work = ASKED_ABOUT.get();
        boolean mayStartFiles = caller == Caller.FILE_POLL || caller == Caller.OTHER_CAMEL;
        return mayStartFiles && work != null && work.stage == Stage.LISTED ? work : null;
    }

    static void askAboutNothing() {
        ASKED_ABOUT.remove();
    }

    /** The key for Camel's next call. Once a repository has started it, it is never computed again. */
    @Nullable
    String key(Supplier<Listed> file, Supplier<@Nullable String> computed) {
        if (!taken) {
            key = computed.get();
            listed = file.get();
        }
        ASKED_ABOUT.set(this);
        return key;
    }

    /** Its poll has listed it at this path, after {@code previous}. */
    void listAfter(@Nullable FileWork previous, String listedPath) {
        path = listedPath;
        if (previous != null && previous.stage == Stage.LISTED) {
            previous.next = this;
        }
    }

    boolean isFollowedBy(FileWork other) {
        return other.equals(next);
    }

    /** Its own path, and those of the files that its poll has yet to begin. */
    Stream<String> pathsFromHere() {
        return Stream.iterate(this, work -> work != null && work.stage == Stage.LISTED, work -> work.next)
                .flatMap(work -> Stream.ofNullable(work.path));
    }

    /** Its consumer has gone on to the next file while it is still being routed. */
    void leaveBehind() {
        isLeftBehind = true;
    }

    boolean isLeftBehind() {
        return isLeftBehind;
    }

    Listed file() {
        return requireNonNull(listed);
    }

    /** False if a wrapper has changed the key on its way to the repository. */
    boolean hasKey(String text) {
        return text.equals(key);
    }

    /** {@code end} runs when the consumer lets go of the file. */
    void take(List<Lease> held, Runnable end) {
        taken = true;
        leases.addAll(held);
        atEnd.add(end);
    }

    /** Called before each step. Returns the loss if the file's route has not begun, and must not. */
    Optional<LockLostException> enterRoute() {
        if (stage != Stage.LISTED) {
            return Optional.empty();
        }
        stage = Stage.ROUTED;
        routed = true;
        return loss();
    }

    Optional<LockLostException> loss() {
        return leases.stream().flatMap(lease -> lease.loss().stream()).findFirst();
    }

    boolean wasRouted() {
        return routed;
    }

    boolean isOver() {
        return stage == Stage.OVER;
    }

    void end() {
        stage = Stage.OVER;
        atEnd.forEach(Runnable::run);
    }
}
