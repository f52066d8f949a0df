package io.github.clickhouselock.internal;

import java.util.regex.Pattern;

/** Finds the passwords of URLs in a text: before a host, or in a query. */
public final class UrlPasswords {
    private static final Pattern PASSWORD = Pattern.compile("(://[^:/?\\s]*:)[^?]*(?=@)|([?&]password=)[^&\\s]*");

    private UrlPasswords() {}

    public static boolean areIn(String text) {
        return PASSWORD.matcher(text).find();
    }

    public static String masked(String text) {
        return PASSWORD.matcher(text).replaceAll("$1$2xxxxxx");
    }
}
