package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finishes what earlier holders of a table's lock have committed. */
record Recovery(Home home, TableLock lock) {
    private static final Logger LOG = LoggerFactory.getLogger(Loader.class);
    private static final int MOST_ROUNDS = 100;
    private static final long POLL_MILLIS = 20;
    private static final Duration LONGEST_DRAIN = Duration.ofSeconds(30);

    private record Look(List<Part> parts, boolean restarted) {
        List<Part> of(TableName table, String partition) {
            return parts.stream()
                    .filter(part ->
                            part.table().equals(table) && part.partition().equals(partition))
                    .toList();
        }
    }

    /** Returns a survey that shows nothing left to finish. */
    Home.Survey finishAll(TableName target, String id, Collection<TableName> watched) throws InterruptedException {
        Map<TableName, Integer> failures = new HashMap<>();
        for (int round = 0; round < MOST_ROUNDS; round++) {
            Home.Survey survey = home.survey(target, id, watched);
            // So that a holder who has been succeeded learns no name that its successor made.
            lock.requireValid();
            List<Workspace> stopped = survey.where(Workspace::stoppedBeforeCommit);
            // The latest holder's first: an older one beside it was committed late, and nothing of it has been
            // published.
            Optional<Workspace> due = survey.where(Workspace::isDue).stream()
                    .max(Comparator.comparing(
                            Workspace::plan,
                            Comparator.comparingLong(Plan::token).thenComparingLong(Plan::plannedAt)));
            if (!stopped.isEmpty()) {
                stopped.forEach(home::discardStaged);
            } else if (due.isPresent()) {
                finish(due.get(), failures);
            } else {
                return survey;
            }
        }
        throw StoreException.unavailable(
                "The earlier loads into " + target + " could not all be finished; see: clickhouse-lock loads list");
    }

    private void finish(Workspace found, Map<TableName, Integer> failures) throws InterruptedException {
        Publisher publisher = new Publisher(home, lock);
        Workspace workspace = takeOver(found);
        if (Decisions.isOver(workspace.plan(), lastWord(workspace))) {
            publisher.drop(workspace);
            return;
        }
        Plan doubtful;
        try {
            List<Plan.Move> unclear = publishRest(workspace, false);
            if (unclear.isEmpty()) {
                publisher.recordLoaded(workspace);
                LOG.info(
                        "Finished the {}, which {} had committed",
                        workspace.load().describe(),
                        Text.oneLine(workspace.load().owner()));
                return;
            }
            doubtful = inDoubt(
                    workspace,
                    "the server was restarted while it was published, and the table has changed since, so some of these rows may be in it already",
                    unclear);
        } catch (StoreException e) {
            if (Decisions.mayPass(e)) {
                throw e;
            }
            // A dataSource's driver sends a statement again if its reply is lost, and a move fails the second time.
            if (failures.merge(workspace.stem(), 1, Integer::sum)
                    <= workspace.plan().moves().size()) {
                return;
            }
            doubtful = inDoubt(
                    workspace,
                    "it can no longer be published (" + Failures.detail(e) + ")",
                    workspace.plan().moves());
        }
        // For good: later loads would blur the evidence.
        publisher.store(workspace.having(doubtful));
        LOG.error("{}", workspace.having(doubtful).doubt());
    }

    private Plan inDoubt(Workspace workspace, String reason, List<Plan.Move> kept) {
        List<Plan.Move> moves = workspace.plan().moves();
        long planned = moves.stream()
                .flatMap(move -> move.partitions().values().stream())
                .mapToLong(Plan.Mark::stagedRows)
                .sum();
        List<TableName> sources =
                moves.stream().map(move -> workspace.source(move.source())).toList();
        long staged = moves.isEmpty()
                ? 0
                : home.server()
                        .query(
                                "SELECT toInt64(sum(rows)) FROM system.parts WHERE active AND "
                                        + Home.among("table", sources) + " AND " + Home.stillHas(workspace),
                                row -> row.getLong(1))
                        .get(0);
        return workspace.plan().inDoubt(new Plan.Doubt(reason, staged < planned), kept);
    }

    private Ledger.Entry lastWord(Workspace workspace) {
        return home.survey(workspace.load().target(), workspace.load().id(), List.of())
                .last();
    }

    void settle(Workspace found, Settlement settlement) throws InterruptedException {
        if (settlement == Settlement.DISCARD && !found.canBeDiscarded()) {
            throw new IllegalArgumentException(
                    "A part of the " + found.load().describe()
                            + " is in, and loading it again would double that. Publish the rest, or drop it by settling the load as already loaded");
        }
        Publisher publisher = new Publisher(home, lock);
        Workspace workspace = takeOver(found);
        if (Decisions.isOver(workspace.plan(), lastWord(workspace))) {
            publisher.drop(workspace);
        } else if (settlement == Settlement.DISCARD) {
            publisher.recordForgotten(workspace.load(), workspace.plan().version());
            publisher.drop(workspace);
        } else {
            if (settlement == Settlement.PUBLISH) {
                publishRest(workspace, true);
            }
            publisher.recordLoaded(workspace);
        }
    }

    /**
     * Every statement that publishes names the head. Renaming it fails those that are still on their way, even under this
     * same lease, and those that are running are waited for.
     */
    private Workspace takeOver(Workspace found) throws InterruptedException {
        Workspace workspace = new Publisher(home, lock).rename(found);
        // In hex, or this statement would find itself.
        String running = "SELECT 1 FROM system.processes WHERE position(query, "
                + Sql.hex(Sql.identifier(found.stem().table()).replace("`", ""))
                + ") > 0 AND query_kind IN ('Alter', 'Insert') AND " + Home.stillHas(workspace);
        long giveUpAt = System.nanoTime() + LONGEST_DRAIN.toNanos();
        while (!home.server().query(running, row -> true).isEmpty()) {
            if (System.nanoTime() - giveUpAt > 0) {
                throw StoreException.unavailable(
                        "A statement of the " + found.load().describe() + " is still running; see system.processes");
            }
            Thread.sleep(POLL_MILLIS);
        }
        return workspace;
    }

    /** Returns what it could not decide. A replacement does no harm twice, and a move takes what it has moved away. */
    private List<Plan.Move> publishRest(Workspace workspace, boolean onOperatorsWord) {
        Publisher publisher = new Publisher(home, lock);
        List<Plan.Move> unclear = new ArrayList<>();
        for (Plan.Move move : workspace.plan().moves()) {
            Look look = look(workspace, move);
            boolean appends = workspace.load().mode() == LoadMode.APPEND;
            List<String> due = new ArrayList<>();
            Map<String, Plan.Mark> kept = new TreeMap<>();
            move.partitions().forEach((partition, mark) -> {
                List<Part> staged = look.of(workspace.source(move.source()), partition).stream()
                        .filter(Part::active)
                        .toList();
                Optional<List<Part>> moved = (appends && look.restarted() && !onOperatorsWord)
                        ? moved(workspace, move, partition, staged, look)
                        : Optional.of(List.of());
                if (moved.isEmpty()) {
                    kept.put(partition, mark);
                    return;
                }
                dropParts(workspace, move, moved.get());
                if (moved.get().size() < staged.size()) {
                    due.add(partition);
                }
            });
            publisher.publish(workspace, move, due);
            if (!kept.isEmpty()) {
                unclear.add(new Plan.Move(move.source(), move.into(), move.keyLength(), kept));
            }
        }
        return unclear;
    }

    /** The staged parts that are in the target too; empty if that cannot be told. */
    private Optional<List<Part>> moved(
            Workspace workspace, Plan.Move move, String partition, List<Part> staged, Look look) {
        Decisions.Evidence evidence = Decisions.evidence(
                requireNonNull(move.partitions().get(partition)), staged, look.of(move.into(), partition));
        RowComparison rows = new RowComparison(home.server(), workspace.source(move.source()), move.into(), partition);
        if (evidence.moved() != null && rows.noneIsIn(evidence.strangers())) {
            return Optional.of(evidence.moved());
        }
        return (evidence.grewAlike() && rows.allAreIn()) ? Optional.of(staged) : Optional.empty();
    }

    private void dropParts(Workspace workspace, Plan.Move move, List<Part> parts) {
        if (!parts.isEmpty()) {
            home.server()
                    .execute(
                            "ALTER TABLE " + workspace.source(move.source()).sql()
                                    + parts.stream()
                                            .map(part -> " DROP PART " + Sql.literal(part.name()))
                                            .collect(Collectors.joining(",")),
                            home.known(Map.of("max_partition_size_to_drop", "0")));
        }
    }

    private Look look(Workspace workspace, Plan.Move move) {
        TableName source = workspace.source(move.source());
        List<Part> parts = home.server()
                .query(
                        "SELECT database, table, partition_id, name, toInt64(rows), min_block_number, max_block_number, hash_of_all_files, active, toUInt8(level = 0 AND data_version = min_block_number) FROM system.parts WHERE "
                                + Home.among("table", List.of(source, move.into()))
                                + " AND rows > 0 AND partition_id IN "
                                + Sql.literals(move.partitions().keySet())
                                + " AND (SELECT count() >= 0 FROM " + source.sql() + ") AND (SELECT count() >= 0 FROM "
                                + move.into().sql() + ")",
                        row -> new Part(
                                new TableName(row.getString(1), row.getString(2)),
                                row.getString(3),
                                row.getString(4),
                                row.getLong(5),
                                row.getLong(6),
                                row.getLong(7),
                                row.getString(8),
                                row.getInt(9) == 1,
                                row.getInt(10) == 1));
        // Asked afterwards, so that it also knows of a restart just before the parts were read.
        boolean restarted = home.server()
                .query(
                        "SELECT " + Sql.NOW + ", toInt64(uptime()) WHERE " + Home.stillHas(workspace),
                        row -> Decisions.mayHaveRestarted(workspace.plan(), row.getLong(1), row.getLong(2)))
                .get(0);
        return new Look(parts, restarted);
    }
}
