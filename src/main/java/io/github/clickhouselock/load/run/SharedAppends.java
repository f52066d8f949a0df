package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.load.model.InDoubt;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Appends bodies in their order, with as few commits as it can. A group that fails for one member's sake is halved until that
 * member is alone, so each body gets the outcome that it would have had by itself.
 */
public final class SharedAppends<B extends Body> {
    public static final int LARGEST_GROUP = 250;

    /** A plan lists the ids, and must fit into one node of Keeper. */
    private static final int MOST_ID_LETTERS = 32_000;

    private final Appender<B> appender;
    private final Deque<B> rest;
    private final Set<B> mustGoAlone = new HashSet<>();
    private int size = LARGEST_GROUP;

    /** Where every pair fails, as when each file settles its own form of dates, ever fewer pairs are tried. */
    private int aloneAfterAPair = 1;

    /** The attempts at bodies for one table, and who hears their outcomes. */
    public interface Appender<B> {
        /** Whether it can be sent behind these, in one upload. */
        boolean canFollow(List<B> group, B body) throws InterruptedException;

        /** As {@link LoadAttempt#share}. */
        Map<Body, Boolean> share(List<B> group) throws InterruptedException;

        /** As {@link LoadAttempt#run}. */
        boolean load(B body) throws InterruptedException;

        void ended(B body, boolean skipped);

        void failed(B body, RuntimeException failure);
    }

    public SharedAppends(Appender<B> appender, List<B> bodies) {
        this.appender = appender;
        rest = new ArrayDeque<>(bodies);
    }

    /** A failure that is no body's own is that of all that are left, so that none passes an earlier one in an outage. */
    public void run() throws InterruptedException {
        try {
            while (!rest.isEmpty()) {
                List<B> group = nextGroup();
                if (group.size() == 1) {
                    alone(rest.element());
                } else {
                    together(group);
                }
            }
        } catch (RuntimeException failure) {
            rest.forEach(body -> appender.failed(body, failure));
        }
    }

    private List<B> nextGroup() throws InterruptedException {
        List<B> group = new ArrayList<>();
        Set<String> ids = new HashSet<>();
        int letters = 0;
        for (B body : rest) {
            letters += body.id().length();
            if (!group.isEmpty()
                    && (group.size() >= size
                            || letters > MOST_ID_LETTERS
                            || mustGoAlone.contains(group.get(0))
                            || mustGoAlone.contains(body)
                            || body.ids().stream().anyMatch(ids::contains)
                            || !appender.canFollow(group, body))) {
                break;
            }
            group.add(body);
            ids.addAll(body.ids());
        }
        return group;
    }

    private void alone(B body) throws InterruptedException {
        try {
            appender.ended(body, !appender.load(body));
        } catch (BadData | InDoubt | UncheckedIOException | IllegalArgumentException own) {
            appender.failed(body, own);
        } catch (StoreException failure) {
            if (!mayBeOfABody(failure) && !body.hasChanged()) {
                throw failure;
            }
            appender.failed(body, failure);
        }
        rest.remove();
        size = Math.min(LARGEST_GROUP, 2 * size);
    }

    private void together(List<B> group) throws InterruptedException {
        Map<Body, Boolean> known;
        try {
            known = appender.share(group);
        } catch (LoadAttempt.Overtaken overtaken) {
            // The next look shows by whom.
            size = group.size() - 1;
            return;
        } catch (BadData | InDoubt | Stager.Apart someMembers) {
            halve(group);
            return;
        } catch (StoreException failure) {
            if (!mayBeOfABody(failure)) {
                throw failure;
            }
            halve(group);
            return;
        }
        for (B body : group) {
            if (known.isEmpty() || known.getOrDefault(body, false)) {
                rest.remove(body);
                appender.ended(body, !known.isEmpty());
            } else if (known.containsKey(body)) {
                mustGoAlone.add(body);
            }
        }
        aloneAfterAPair = 1;
        size = Math.min(LARGEST_GROUP, 2 * size);
    }

    private void halve(List<B> group) {
        size = group.size() / 2;
        if (size == 1) {
            rest.stream().limit(aloneAfterAPair).forEach(mustGoAlone::add);
            aloneAfterAPair = Math.min(LARGEST_GROUP, 2 * aloneAfterAPair);
        }
    }

    /** As when a view fails for some rows alone. */
    private static boolean mayBeOfABody(StoreException failure) {
        return failure.code() == ErrorCodes.OUT_OF_MEMORY || !(Decisions.isTransient(failure) || failure.retryable());
    }
}
