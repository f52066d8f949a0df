package io.github.clickhouselock.examples.poller;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** What happens around the nodes in the demo and the test: files arrive, and a loader dies. */
final class Surroundings {
    private Surroundings() {}

    static void deliver(Path folder, String file) throws IOException {
        // Moved in whole, so that the poller never sees half of it.
        Path draft = Files.writeString(folder.resolve(file), "id,amount\n1,10\n");
        Files.move(draft, Files.createDirectories(folder.resolve("inbox")).resolve(file));
    }

    /** Takes a lock, then neither renews nor releases it. */
    static void abandonALock(String serverUrl) throws InterruptedException {
        try (LockClient locks =
                LockClient.builder().serverUrl(serverUrl).owner("loader-7").build()) {
            locks.acquire(LockRequest.of("sales")
                            .withLease(Duration.ofSeconds(1))
                            .withReleaseOnClose(false))
                    .close();
        }
    }
}
