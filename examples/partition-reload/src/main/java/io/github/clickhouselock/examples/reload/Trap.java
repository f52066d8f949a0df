package io.github.clickhouselock.examples.reload;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** Holds up the first statement of any node that matches, so that no scene depends on timing. */
final class Trap {
    private static final long PATIENCE_SECONDS = 60;

    private final Pattern statement;
    private final CompletableFuture<String> sender = new CompletableFuture<>();
    private final CountDownLatch opened = new CountDownLatch(1);
    private final CompletableFuture<Boolean> carriedOut = new CompletableFuture<>();

    Trap(String statement) {
        this.statement = Pattern.compile(statement, Pattern.DOTALL);
    }

    boolean catches(String node, String sql) {
        return !sender.isDone() && statement.matcher(sql).find() && sender.complete(node);
    }

    void awaitOpening() throws InterruptedException {
        opened.await();
    }

    void answered(boolean success) {
        carriedOut.complete(success);
    }

    /** The name of the node whose statement is caught. */
    String awaitSender() throws Exception {
        return sender.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
    }

    /** Lets the statement go on, and tells whether ClickHouse carried it out. */
    boolean open() throws Exception {
        opened.countDown();
        return carriedOut.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
    }
}
