package io.github.clickhouselock.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.HexFormat;
import java.util.Locale;

/** Shows users' text in logs and messages without letting it start a line of its own. */
public final class Text {
    private Text() {}

    public static String quote(String text) {
        return "'" + oneLine(text) + "'";
    }

    public static String oneLine(String text) {
        StringBuilder out = new StringBuilder(text.length());
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (Character.isISOControl(c) || isLayoutControl(c)) {
                out.append(String.format("\\u%04x", (int) c));
            } else {
                out.append(c);
            }
        }
        return out.toString();
    }

    /** Line and paragraph separators, and the marks that make a terminal reorder text. */
    private static boolean isLayoutControl(char c) {
        return (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    }

    /** As one word of a command that an operator may paste. */
    public static String forShell(String text) {
        return text.matches("\\w[\\w./:=-]*") ? text : quote(text.replace("'", "'\\''"));
    }

    /** In hex. */
    public static String sha256(String text) {
        return HexFormat.of().formatHex(newSha256().digest(text.getBytes(UTF_8)));
    }

    public static MessageDigest newSha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("Every JDK has SHA-256", e);
        }
    }

    /** A duration as users write it, such as {@code 1m30s} or {@code 250ms}. */
    public static String of(Duration duration) {
        return duration.abs().compareTo(Duration.ofSeconds(1)) < 0
                ? duration.toMillis() + "ms"
                : duration.truncatedTo(ChronoUnit.MILLIS)
                        .toString()
                        .substring(2)
                        .toLowerCase(Locale.ROOT);
    }
}
