package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.support.ChildJvm;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Five operating-system processes race for one name. A file that only one can create is the witness. */
@Slow
class ProcessRaceTest {
    private static final int PROCESSES = 5;

    @TempDir
    Path dir;

    @ParameterizedTest
    @EnumSource(Protocol.class)
    void neverOverlap(Protocol protocol) throws Exception {
        Fixture db = new Fixture(protocol);
        int holds = protocol == Protocol.CLASSIC ? 6 : 100;
        Path log = Files.createFile(dir.resolve("log"));
        List<ChildJvm> racers = new ArrayList<>();
        try {
            for (int i = 0; i < PROCESSES; i++) {
                racers.add(ChildJvm.start(
                        Racer.class,
                        List.of(),
                        db.server.serverUrl(db.database),
                        db.table,
                        protocol.name(),
                        "p" + i,
                        log.toString(),
                        "" + holds));
            }
            racers.forEach(racer -> racer.awaitLine("ready"));
            racers.forEach(racer -> racer.send("go"));
            racers.forEach(racer -> racer.awaitLine("done"));
        } finally {
            racers.forEach(ChildJvm::close);
        }
        List<String[]> entries =
                Files.readAllLines(log).stream().map(line -> line.split(" ")).toList();
        assertThat(entries).hasSize(holds).allMatch(entry -> entry[2].equals("alone"));
        if (Promise.FIFO.keptBy(protocol)) {
            assertThat(entries.stream().map(entry -> Long.parseLong(entry[1])).toList())
                    .isSorted()
                    .doesNotHaveDuplicates();
            Map<String, Long> shares =
                    entries.stream().collect(Collectors.groupingBy(entry -> entry[0], Collectors.counting()));
            System.out.println(protocol + " shares: " + shares);
            assertThat(shares).hasSize(PROCESSES);
            assertThat(Collections.min(shares.values()) * 10)
                    .isGreaterThanOrEqualTo(Collections.max(shares.values()) * 7);
        }
    }

    static final class Racer {
        public static void main(String[] args) throws Exception {
            Path log = Path.of(args[4]);
            File inside = log.resolveSibling("inside").toFile();
            Protocol protocol = Protocol.valueOf(args[2]);
            LockRequest request = LockRequest.of("hot").withTimeout(Duration.ofSeconds(50));
            if (protocol == Protocol.CLASSIC) {
                request = request.withSettle(Duration.ofMillis(20)).withRetryDelay(Duration.ofMillis(50));
            }
            try (LockClient client = LockClient.builder()
                    .serverUrl(args[0])
                    .table(args[1])
                    .protocol(protocol)
                    .build()) {
                client.acquire(request.withKey(args[3])).close();
                System.out.println("ready");
                System.in.read();
                for (boolean more = true; more; ) {
                    try (Lease lease = client.acquire(request)) {
                        String company = inside.createNewFile() ? "alone" : "overlap";
                        client.status("hot");
                        more = Files.readAllLines(log).size() < Integer.parseInt(args[5]);
                        if (more) {
                            Files.writeString(
                                    log,
                                    args[3] + " " + lease.token().orElse(0) + " " + company + "\n",
                                    StandardOpenOption.APPEND);
                        }
                        Files.deleteIfExists(inside.toPath());
                    }
                }
            }
            System.out.println("done");
        }

        private Racer() {}
    }
}
