package io.github.clickhouselock.examples.nightly;

import java.util.concurrent.TimeUnit;

/** Runs three nodes for a few nights, each three seconds long. */
public final class Demo {
    private Demo() {}

    public static void main(String[] args) throws InterruptedException {
        try (var cluster = new Cluster("0/3 * * * * ?", "2s")) {
            System.out.println("Three nodes are up, and each fires every 3 s.");
            TimeUnit.SECONDS.sleep(10);
            System.out.println("\nThe revenue table:");
            cluster.snapshots().forEach(System.out::println);
        }
    }
}
