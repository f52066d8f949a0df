package io.github.clickhouselock.wiring;

import io.github.clickhouselock.store.StateStore;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Stored state as an operator sees it, without holding its lock. */
public record StoredStates(Wiring wiring) {
    /** Small, because one text may have 64 KiB. */
    private static final int PAGE = 200;

    public Optional<String> of(String name) {
        StateStore store = wiring.states();
        return wiring.ask(locks -> store.peek(name));
    }

    /** Each name with its text, in order. Pages are read as the stream advances. */
    public Stream<Map.Entry<String, String>> list(String prefix) {
        StateStore store = wiring.states();
        return Stream.iterate(
                        wiring.ask(locks -> store.list(prefix, "", PAGE)),
                        page -> !page.isEmpty(),
                        page -> page.size() < PAGE
                                ? List.of()
                                : wiring.ask(locks ->
                                        store.list(prefix, page.get(PAGE - 1).name(), PAGE)))
                .flatMap(List::stream)
                .map(entry -> Map.entry(entry.name(), entry.text()));
    }
}
