package io.github.clickhouselock.feeds;

import static org.awaitility.Awaitility.await;

import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Two nodes run the manual's route through faults that are aimed at their loads. {@code bin/soak kafka} runs it at length. */
class KafkaFaultsTest {
    private static final int RECORDS = Integer.getInteger("records", 20_000);
    private static final int FAULTS = Integer.getInteger("faults", 3);

    private final Random random = new Random(Long.getLong("seed", 1));

    private enum Fault {
        KILL,
        REBALANCE,
        RESTART_SERVER,
        /** For longer than its session and its lease, so that it wakes with a stale batch. */
        FREEZE
    }

    @Test
    void eachRecordIsInTheTableAndItsViewOnce() throws Exception {
        try (Site site = new Site()) {
            Events events = new Events(site, Boolean.getBoolean("replicas"));
            Broker broker = new Broker(site);
            broker.makeTopic(4);
            Path routes = site.compile(Site.ofTheManual("Kafka"));
            Process[] nodes = {
                site.startNode(routes, events.url, broker.properties()),
                site.startNode(routes, events.url, broker.properties())
            };

            for (int round = 0; round < FAULTS; round++) {
                await().ignoreExceptions().until(() -> broker.members() == 2);
                int sent = RECORDS / FAULTS * round;
                int next = round + 1 == FAULTS ? RECORDS : sent + RECORDS / FAULTS;
                broker.send(sent, next);
                events.awaitALoad(next);
                // So that the faults fall on all steps of a load.
                Thread.sleep(random.nextInt(events.servers.size() > 1 ? 2500 : 500));
                int victim = random.nextInt(2);
                switch (List.of(Fault.values()).get(round % Fault.values().length)) {
                    case KILL -> {
                        nodes[victim].destroyForcibly().waitFor();
                        nodes[victim] = site.startNode(routes, events.url, broker.properties());
                    }
                    case REBALANCE -> broker.rebalance();
                    case RESTART_SERVER ->
                        events.servers.get(victim % events.servers.size()).restart();
                    case FREEZE -> {
                        site.run(List.of("sh", "-c", "kill -STOP " + nodes[victim].pid()));
                        await().ignoreExceptions().until(() -> events.count() >= next);
                        site.run(List.of("sh", "-c", "kill -CONT " + nodes[victim].pid()));
                    }
                }
            }

            events.assertExact(RECORDS);
            // No batch is still on its way once every record's offset is committed.
            await().until(() -> broker.committed() >= RECORDS + FAULTS);
            events.assertExact(RECORDS);
        }
    }
}
