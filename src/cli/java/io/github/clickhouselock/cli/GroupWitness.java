package io.github.clickhouselock.cli;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Tells a signal to the whole process group, such as Ctrl-C, from one to this process alone. Java cannot see who sent a
 * signal, so an idle shell in the same group reports the ones that it gets too.
 */
final class GroupWitness implements AutoCloseable {
    private static final long SAME_SIGNAL_WITHIN = TimeUnit.SECONDS.toNanos(2);

    // A trap may make read fail, as the end of the input does.
    private static final String SCRIPT = """
            for signal do trap "trapped=1; echo $signal" "$signal"; done
            while :; do
              trapped=
              if read -r line; then echo; elif [ -z "$trapped" ]; then exit; fi
            done
            """;

    private final HelperShell shell = new HelperShell();
    private final Map<String, Long> seenAt = new ConcurrentHashMap<>();
    private final List<Signal> watched;

    GroupWitness(List<Signal> caught) {
        watched = Stream.concat(caught.stream(), Stream.of(Signals.QUIT)).toList();
        shell.start(
                SCRIPT,
                watched.stream().map(GroupWitness::word).toList(),
                number -> seenAt.put(number, System.nanoTime()));
    }

    /** Whether the group has just had this signal. Each sighting counts once. */
    boolean saw(Signal signal) {
        shell.catchUp();
        Long at = seenAt.remove(word(signal));
        return at != null && System.nanoTime() - at < SAME_SIGNAL_WITHIN;
    }

    /** The signals that the group has had and that {@link #saw} has not been asked about. */
    List<Signal> unclaimed() {
        shell.catchUp();
        return watched.stream()
                .filter(signal -> seenAt.containsKey(word(signal)))
                .toList();
    }

    void forget() {
        shell.catchUp();
        seenAt.clear();
    }

    private static String word(Signal signal) {
        return Integer.toString(signal.number());
    }

    @Override
    public void close() {
        shell.close();
    }
}
