package io.github.clickhouselock.examples.reload;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Semaphore;

/**
 * Reports a node's swaps, and holds the node up where the demo wants to strike, so that no scene depends on timing. A
 * trap is a file in the shared folder, and catches the one node that manages to delete it.
 */
final class Traps extends ClickHouseHttp {
    static final String INSERTING = "is inserting";
    static final String BEFORE_SWAP = "is about to swap";
    static final String SWAPPED = "has swapped";
    static final String REFUSED = "was refused by ClickHouse";

    private final Path home;
    private final Semaphore resumed = new Semaphore(0);

    Traps(String serverUrl, Path home) {
        super(serverUrl);
        this.home = home;
    }

    static void set(Path home, String trap) throws IOException {
        Files.createFile(home.resolve(trap));
    }

    void resume() {
        resumed.release();
    }

    @Override
    void upload(String insert, Path file) throws IOException, InterruptedException {
        String slow = insert.replaceFirst(
                "\nSETTINGS ", " AND sleepEachRow(2) = 0 SETTINGS function_sleep_max_microseconds_per_block = 0, ");
        super.upload(isCaught(INSERTING) ? slow : insert, file);
    }

    @Override
    String run(String sql) throws IOException, InterruptedException {
        if (!sql.contains("REPLACE PARTITION")) {
            return super.run(sql);
        }
        if (isCaught(BEFORE_SWAP)) {
            resumed.acquire();
        }
        try {
            String answer = super.run(sql);
            System.out.println(SWAPPED);
            return answer;
        } catch (IOException e) {
            if (e.toString().contains("Exception: clickhouse-lock: the lease is gone")) {
                System.out.println(REFUSED + ": the lease is gone");
            }
            throw e;
        }
    }

    private boolean isCaught(String trap) throws IOException {
        boolean caught = Files.deleteIfExists(home.resolve(trap));
        if (caught) {
            System.out.println(trap);
        }
        return caught;
    }
}
