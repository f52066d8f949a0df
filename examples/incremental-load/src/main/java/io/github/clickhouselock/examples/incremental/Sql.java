package io.github.clickhouselock.examples.incremental;

/** Runs a statement, in which {@code {db}} stands for the database, and returns its result as text. */
interface Sql {
    String run(String statement);
}
