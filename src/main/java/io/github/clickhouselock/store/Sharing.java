package io.github.clickhouselock.store;

import io.github.clickhouselock.internal.Text;
import java.util.Collection;
import java.util.Optional;
import java.util.function.ToIntFunction;

/** Which claims conflict. A claim's {@code permits} is 1 for exclusive, N for one of N, or {@link #SHARED}. */
public final class Sharing {
    public static final int SHARED = 0;
    public static final int EXCLUSIVE = 1;

    private Sharing() {}

    /** Whether a claim may be inside together with all of these. */
    public static <T> boolean admits(int mine, Collection<T> others, ToIntFunction<T> permits) {
        return (mine == SHARED || others.size() < mine)
                && others.stream().allMatch(other -> permits.applyAsInt(other) == mine);
    }

    /** Shared and exclusive claims take turns; a number of permits must be the same for everyone. */
    public static <T> Optional<String> disagreement(
            String name, int mine, Collection<T> ahead, ToIntFunction<T> permits) {
        return ahead.stream()
                .mapToInt(permits)
                .filter(theirs -> theirs != mine && Math.max(theirs, mine) > EXCLUSIVE)
                .mapToObj(theirs -> "Lock " + Text.quote(name) + " is in use with " + describe(theirs)
                        + ", and this request has " + describe(mine) + "; give every client the same value")
                .findFirst();
    }

    public static String describe(int permits) {
        return permits == SHARED ? "mode=shared" : "permits=" + permits;
    }
}
