package io.github.clickhouselock.camel.hold;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.camel.Exchange;
import org.apache.camel.SafeCopyProperty;
import org.jspecify.annotations.Nullable;

/**
 * The holds that an exchange was made under, and those that its copies will be made under. It travels in a slot that
 * Camel copies with the exchange, that {@code removeProperties} does not reach, and that no repository serialises.
 *
 * @param exchangeId whose it is. A copy finds its parent's here, and derives its own
 * @param inherited the holds of its ancestors
 * @param recoveredFrom lost holds whose loss the user's handler has dealt with
 * @param lastTaken the id of the last hold that this exchange took itself
 * @param borrowsUnitOfWork whether its on-completions are its parent's
 * @param step the step that it is in
 * @param passedOn the holds that cover that step
 */
record Lineage(
        String exchangeId,
        List<Tie> inherited,
        List<ExchangeHold> recoveredFrom,
        @Nullable String lastTaken,
        boolean borrowsUnitOfWork,
        Step step,
        List<Tie> passedOn)
        implements SafeCopyProperty {
    private static final String SLOT = "CamelClickHouseLockLineage";

    /** A hold, and what the exchange is to it. */
    record Tie(ExchangeHold hold, Role role) {
        Tie forCopy(boolean awaited) {
            return new Tie(hold, awaited && role != Role.DETACHED_COPY ? Role.AWAITED_COPY : Role.DETACHED_COPY);
        }
    }

    static @Nullable Lineage stored(Exchange exchange) {
        return exchange.getExchangeExtension().getSafeCopyProperty(SLOT, Lineage.class);
    }

    static void store(Exchange exchange, @Nullable Lineage lineage) {
        exchange.getExchangeExtension().setSafeCopyProperty(SLOT, lineage);
    }

    static Lineage of(Exchange exchange) {
        Lineage found = stored(exchange);
        if (found != null && found.belongsTo(exchange)) {
            return found;
        }
        boolean awaited = found != null && found.step.awaits(exchange);
        List<Tie> inherited = found == null
                ? List.of()
                : found.passedOn.stream().map(tie -> tie.forCopy(awaited)).toList();
        boolean borrows = awaited && found != null && found.step.sharesUnitOfWork();
        return new Lineage(exchange.getExchangeId(), inherited, List.of(), null, borrows, Step.NONE, inherited);
    }

    /** For an exchange that was made under no hold. */
    static Lineage rootOf(Exchange exchange) {
        return new Lineage(exchange.getExchangeId(), List.of(), List.of(), null, false, Step.NONE, List.of());
    }

    boolean belongsTo(Exchange exchange) {
        return exchangeId.equals(exchange.getExchangeId());
    }

    @SuppressWarnings("ReferenceEquality") // a step with the same traits is still a step
    boolean isInsideStep() {
        return step != Step.NONE;
    }

    Lineage in(Step current, List<Tie> covering) {
        return new Lineage(exchangeId, inherited, recoveredFrom, lastTaken, borrowsUnitOfWork, current, covering);
    }

    /** Also under holds that it has learnt of since it was made. */
    Lineage under(List<ExchangeHold> more) {
        List<Tie> all = Stream.concat(inherited.stream(), more.stream().map(hold -> new Tie(hold, Role.DETACHED_COPY)))
                .toList();
        return new Lineage(exchangeId, all, recoveredFrom, lastTaken, borrowsUnitOfWork, step, passedOn);
    }

    Lineage having(ExchangeHold taken) {
        return new Lineage(exchangeId, inherited, recoveredFrom, taken.locks.id(), borrowsUnitOfWork, step, passedOn);
    }

    Lineage withRecovery(ExchangeHold hold, boolean recovered) {
        if (recoveredFrom.contains(hold) == recovered) {
            return this;
        }
        List<ExchangeHold> changed = new ArrayList<>(recoveredFrom);
        if (!changed.remove(hold)) {
            changed.add(hold);
        }
        return new Lineage(exchangeId, inherited, changed, lastTaken, borrowsUnitOfWork, step, passedOn);
    }

    @Override
    public Lineage safeCopy() {
        return this;
    }
}
