package io.github.clickhouselock.examples.migrations;

/** Rolls out two migrations on three nodes, first without the lock and then with it. */
public final class Demo {
    private Demo() {}

    public static void main(String[] args) throws Exception {
        System.out.println("Three nodes start together. Their second migration books an opening balance of 100");
        Rollout without = show("Without the lock", Rollout.run(false));
        Rollout with = show("With the lock", Rollout.run(true));
        if (without.balance() <= 100 || with.balance() != 100) {
            throw new IllegalStateException("Expected a repeated migration without the lock, and none with it");
        }
    }

    private static Rollout show(String title, Rollout rollout) {
        System.out.println(title + ", the nodes applied " + rollout.applied() + " migrations, and the balance is "
                + rollout.balance());
        return rollout;
    }
}
