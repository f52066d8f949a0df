package io.github.clickhouselock.state;

import io.github.clickhouselock.engine.Answers;
import io.github.clickhouselock.internal.Pages;
import io.github.clickhouselock.store.StateStore;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Stored state as an operator sees it, without holding its lock. */
public record StoredStates(Answers answers, StateStore store) {
    /** Small, because one text may have 64 KiB. */
    private static final int PAGE = 200;

    public Optional<String> of(String name) {
        return answers.ask(locks -> store.peek(name));
    }

    /** Each name with its text, in order. Pages are read as the stream advances. */
    public Stream<Map.Entry<String, String>> list(String prefix) {
        return Pages.of(PAGE, () -> page(prefix, ""), last -> page(prefix, last.name()))
                .map(entry -> Map.entry(entry.name(), entry.text()));
    }

    private List<StateStore.Entry> page(String prefix, String after) {
        return answers.ask(locks -> store.list(prefix, after, PAGE));
    }
}
