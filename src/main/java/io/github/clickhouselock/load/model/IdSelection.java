package io.github.clickhouselock.load.model;

/** One id, or all that start with a text. */
public record IdSelection(String text, boolean isPrefix) {
    public boolean covers(String id) {
        return isPrefix ? id.startsWith(text) : id.equals(text);
    }
}
