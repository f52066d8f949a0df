package io.github.clickhouselock.store.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.store.Scope;
import java.util.Collection;
import java.util.HexFormat;
import java.util.stream.Collectors;

/** Builds SQL text. Users' text reaches a statement only through here. */
public final class Sql {

    /** The server's clock in microseconds, the same in every time zone. */
    public static final String NOW = "toUnixTimestamp64Micro(now64(6))";

    private static final String PLAIN_PUNCTUATION = " _-.,:@%+=!|";
    private static final HexFormat HEX = HexFormat.of();

    private Sql() {}

    /** Text of any length at twice its size, where a literal may take four times. */
    public static String hex(String text) {
        return "unhex('" + HEX.formatHex(text.getBytes(UTF_8)) + "')";
    }

    /** Reads what the server's {@code hex()} returned. */
    public static String fromHex(String hex) {
        return new String(HEX.parseHex(hex), UTF_8);
    }

    public static String literal(String text) {
        return escape('\'', text);
    }

    public static String identifier(String text) {
        return escape('`', text);
    }

    public static String literals(Collection<String> texts) {
        return texts.stream().distinct().map(Sql::literal).collect(Collectors.joining(",", "(", ")"));
    }

    public static String inScope(String column, Scope scope) {
        return scope.coversAll()
                ? "1"
                : "(" + column + " = " + literal(scope.name()) + " OR startsWith(" + column + ", "
                        + literal(scope.keyPrefix()) + "))";
    }

    // Anything else is spelt in hex: the driver parses statements too, and gives '?', '{' and comments a meaning.
    private static String escape(char quote, String text) {
        StringBuilder out = new StringBuilder(text.length() + 2).append(quote);
        for (byte b : text.getBytes(UTF_8)) {
            if (b > 0 && (Character.isLetterOrDigit(b) || PLAIN_PUNCTUATION.indexOf(b) >= 0)) {
                out.append((char) b);
            } else {
                out.append("\\x").append(HEX.toHexDigits(b));
            }
        }
        return out.append(quote).toString();
    }
}
