package io.github.clickhouselock.internal;

import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;

/** A refused option. It carries the {@link Term}s that it is about, so that an adapter can name them as its users do. */
public final class OptionException extends IllegalArgumentException {
    private static final long serialVersionUID = 1L;

    private final transient List<Object> parts;

    /** The message is its parts in a row. */
    public OptionException(Object... parts) {
        super(join(List.of(parts), Term::inJava));
        this.parts = List.of(parts);
    }

    public String message(Function<Term, String> spelling) {
        return join(parts, spelling);
    }

    private static String join(List<Object> parts, Function<Term, String> spelling) {
        return parts.stream()
                .map(part -> part instanceof Term term ? spelling.apply(term) : part.toString())
                .collect(Collectors.joining());
    }
}
