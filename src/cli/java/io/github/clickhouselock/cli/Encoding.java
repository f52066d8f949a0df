package io.github.clickhouselock.cli;

import java.util.Optional;

/** The JVM replaces bytes that it cannot decode, which would name another lock, command or table. */
final class Encoding {
    private static final int REPLACEMENT = 0xfffd;

    private Encoding() {}

    /** Why the text cannot be used, if it cannot. It is not quoted, as it may hold a password. */
    static Optional<String> complaint(String source, String text) {
        if (text.indexOf(REPLACEMENT) < 0) {
            return Optional.empty();
        }
        return Optional.of(
                "UTF-8".equalsIgnoreCase(System.getProperty("native.encoding"))
                        ? source + " is not valid UTF-8; convert it, such as with iconv -f latin1 -t utf-8"
                        : source + " has characters that this locale cannot read; set LC_ALL=C.UTF-8");
    }
}
