package io.github.clickhouselock.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.faults.Violation.Kind;
import io.github.clickhouselock.support.Slow;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Timeout(240)
@Slow
class FaultSuiteTest {
    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void oneRoundOfEveryFaultBreaksNoPromise(Protocol protocol) throws Exception {
        assertNoPromiseIsBroken(oneRound(protocol));
    }

    static Plan oneRound(Protocol protocol) {
        int round = (int) Fault.of(protocol).stream()
                .filter(fault -> fault.target != Fault.Target.STANDING)
                .count();
        return Plan.of(protocol, 1, 100, round);
    }

    static void assertNoPromiseIsBroken(Plan plan) throws Exception {
        Report report = Run.of(plan);

        System.out.println(report.summary());
        assertThat(report.findings().violations()).as(report.summary()).isEmpty();
        assertThat(report.reachedTargets()).as(report.summary()).isTrue();
        assertThat(report.faults()).containsAll(plan.kinds());
        assertThat(report.findings().concurrency()).containsEntry(Workload.SEMAPHORE, Workload.PERMITS);
        assertThat(report.findings().concurrency().get(Workload.MIXED)).isGreaterThan(1);
        assertThat(report.extras()).contains(Hold.Extra.values());
    }

    @Test
    void theCheckerCatchesAQueueThatIgnoresItsRivalsAndAKeyInProgressThatPassesForFinished() throws Exception {
        Plan plan = new Plan(
                Protocol.QUEUE,
                1,
                200,
                0,
                3,
                List.of(),
                (owner, sql) -> inProgressIsFinished(owner, sql)
                        .replace(" WHERE state_id IN ", " WHERE owner = '" + owner + "' AND state_id IN "),
                false);

        assertCaught(plan, Kind.OVERLAP, Kind.UNREPORTED_LOSS, Kind.KEY_ACCEPTED_UNRUN);
    }

    private static String inProgressIsFinished(String owner, String sql) {
        return sql.replaceFirst(
                " FROM (\\S+)_keys` WHERE name IN ",
                " FROM (SELECT * FROM $1_keys` UNION ALL SELECT state_id, 1, 60000, locked_at FROM $1` FINAL"
                        + " WHERE state IN ('claimed', 'held') AND owner != '" + owner + "') WHERE name IN ");
    }

    // One run for all, since the workloads share no table and starting a run is most of its cost.
    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void theCheckerCatchesAnOverlookedMutationALateWriteThatWinsAndAKeyThatIsForgotten(Protocol protocol)
            throws Exception {
        Plan plan = new Plan(
                protocol,
                1,
                1,
                50,
                3,
                List.of(Fault.LATE_STATE_WRITE),
                (owner, sql) -> mutationsAreOverlooked(lastStateWriteWins(keysAreSoonForgotten(sql))),
                false);

        assertCaught(plan, Kind.MUTATION_LEFT, Kind.MUTATION_DROPPED, Kind.INCREMENT_LOST, Kind.KEY_REPEATED);
    }

    private static String mutationsAreOverlooked(String sql) {
        return sql.replace(" FROM system.mutations WHERE ", " FROM system.mutations WHERE 0 AND ");
    }

    // Queue then orders versions by arrival, and keeper updates whatever version it finds.
    private static String lastStateWriteWins(String sql) {
        return sql.contains("camel_lock_state")
                ? sql.replaceFirst("toUInt128\\('\\d+'\\)", "toUInt128(toUnixTimestamp64Nano(now64(9)))")
                        .replaceFirst(" AND \\(\\(token, count\\) < .*?\\)\\)", "")
                : sql;
    }

    // A mark lasts long enough for confirm to read it back.
    private static String keysAreSoonForgotten(String sql) {
        return sql.contains("camel_lock_keys")
                ? sql.replaceAll("([,(])" + KeyWorkload.RETENTION.toMillis() + "\\)", "$1" + "1000)")
                : sql;
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aShortRoundOfFaultsLeavesEveryLoadedRowExactlyOnce(Protocol protocol) throws Exception {
        List<Fault> kinds = List.of(
                Fault.KILL_HOLDER, Fault.FREEZE_HOLDER, Fault.DROP_REPLY, Fault.DUPLICATE, Fault.RESTART_CLICKHOUSE);

        LoadReport report = LoadRun.of(Plan.ofLoads(protocol, 1, 10, kinds.size(), kinds, (owner, sql) -> sql));

        System.out.println(report.summary());
        assertThat(report.violations()).as(report.summary()).isEmpty();
        assertThat(report.reachedTargets()).as(report.summary()).isTrue();
        assertThat(report.faults()).containsAll(kinds);
    }

    @Test
    void theCheckerCatchesASuccessorThatOverlooksACommittedLoad() throws Exception {
        Plan plan = Plan.ofLoads(
                Protocol.QUEUE,
                1,
                100,
                10,
                List.of(Fault.KILL_HOLDER),
                (owner, sql) -> sql.replace("AND startsWith(name, ", "AND 0 AND startsWith(name, "));

        LoadReport report = LoadRun.until(plan, Kind.LOAD_DOUBLED);

        assertThat(report.violations())
                .as(report.summary())
                .extracting(Violation::kind)
                .contains(Kind.LOAD_DOUBLED);
    }

    private static void assertCaught(Plan plan, Kind... kinds) throws Exception {
        Report report = Run.until(plan, kinds);

        assertThat(report.findings().kinds()).as(report.summary()).contains(kinds);
    }
}
