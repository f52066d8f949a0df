package io.github.clickhouselock.store.choice;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.store.choice.Candidate.Kind;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import org.junit.jupiter.api.Test;

class ChoiceTest {
    private static final TableName TABLE = new TableName("etl", "camel_lock");

    private static Candidate server(String uuid, Kind table, boolean hasLocks, boolean hasData) {
        return new Candidate(uuid, "it's:8123", table, "", hasLocks, hasData, "");
    }

    @Test
    void formatOneKeepsItsTextAndItsPathInKeeper() {
        Choice queue = Choice.queueOn(server("1-2", Kind.QUEUE, true, false), true);

        assertThat(queue.text()).isEqualTo("clickhouse-lock choice, format 1|queue|1-2|it_s:8123|firm");
        assertThat(Choice.keeper(false).text()).isEqualTo("clickhouse-lock choice, format 1|keeper|||blind");
        assertThat(Choice.parse(queue.text(), TABLE)).isEqualTo(queue);
        assertThat(new ChoiceTable(TABLE, false).ddl(queue))
                .contains("`camel_lock_choice` (choice String DEFAULT", "'/clickhouse-lock-choice/d-etl/t-camel_lock'");
    }

    @Test
    void theStrongerTableWinsFromEitherServerAndOfEqualsTheClientsOwn() {
        List<Candidate> weakestFirst = List.of(
                server("none", Kind.NONE, false, false),
                server("empty", Kind.QUEUE, false, false),
                server("", Kind.KEEPER, false, true),
                server("data", Kind.QUEUE, false, true),
                server("locks", Kind.QUEUE, true, false));
        for (int i = 1; i < weakestFirst.size(); i++) {
            Candidate strong = weakestFirst.get(i);
            for (Candidate weak : weakestFirst.subList(0, i)) {
                assertThat(winner(weak, strong)).isEqualTo(strong.uuid());
                assertThat(winner(strong, weak)).isEqualTo(strong.uuid());
            }
        }
        assertThat(winner(server("own", Kind.QUEUE, false, false), weakestFirst.get(1)))
                .isEqualTo("own");
        assertThat(winner(
                        weakestFirst.get(1),
                        new Candidate("closed", "", Kind.QUEUE, "; closed: moved", true, true, "")))
                .isEqualTo("empty");
    }

    private static String winner(Candidate own, Candidate other) {
        return Ballot.vote(own, List.of(other), true, false).orElseThrow().server();
    }
}
