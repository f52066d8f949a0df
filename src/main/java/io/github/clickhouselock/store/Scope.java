package io.github.clickhouselock.store;

/** A name with all its keys ({@code sales} and {@code sales:…}), or {@code *} for every name. */
public record Scope(String name) {
    public boolean coversAll() {
        return name.equals("*");
    }

    public String keyPrefix() {
        return name + ":";
    }

    public boolean covers(String fullName) {
        return coversAll() || fullName.equals(name) || fullName.startsWith(keyPrefix());
    }
}
