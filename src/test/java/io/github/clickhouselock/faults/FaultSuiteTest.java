package io.github.clickhouselock.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.faults.Violation.Kind;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Timeout(240)
class FaultSuiteTest {
    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void oneRoundOfEveryFaultBreaksNoPromise(Protocol protocol) throws Exception {
        List<Fault> kinds = Fault.of(protocol);
        int round = (int) kinds.stream()
                .filter(fault -> fault.target != Fault.Target.STANDING)
                .count();

        Report report = Run.of(Plan.of(protocol, 1, 100, round));

        System.out.println(report.summary());
        assertThat(report.findings().violations()).as(report.summary()).isEmpty();
        assertThat(report.reachedTargets()).as(report.summary()).isTrue();
        assertThat(report.faults()).containsAll(kinds);
        assertThat(report.findings().concurrency()).containsEntry(Workload.SEMAPHORE, Workload.PERMITS);
        assertThat(report.findings().concurrency().get(Workload.MIXED)).isGreaterThan(1);
    }

    @Test
    void theCheckerCatchesAQueueThatIgnoresItsRivals() throws Exception {
        Report report = Run.of(new Plan(
                Protocol.QUEUE,
                1,
                200,
                0,
                3,
                (owner, sql) -> sql.replace(" WHERE state_id IN ", " WHERE owner = '" + owner + "' AND state_id IN ")));

        assertThat(report.findings().kinds()).as(report.summary()).contains(Kind.OVERLAP, Kind.UNREPORTED_LOSS);
    }
}
