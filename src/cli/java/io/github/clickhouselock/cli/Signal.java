package io.github.clickhouselock.cli;

/** A signal's name, without {@code SIG}, and its number on this system. */
record Signal(String name, int number) {}
