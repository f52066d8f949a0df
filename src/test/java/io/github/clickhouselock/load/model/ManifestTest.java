package io.github.clickhouselock.load.model;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** Pins the text of each format, since a later release must finish this one's loads. */
class ManifestTest {
    private static final TableName TABLE = new TableName("etl", "events");
    private static final Load LOAD = new Load(TABLE, "a.csv", Mode.APPEND, "node", 5);
    private static final NavigableMap<String, Plan.Mark> MARKS =
            new TreeMap<>(Map.of("202501", new Plan.Mark(2, 3, 4)));
    private static final List<Plan.Member> MEMBERS = List.of(new Plan.Member("a.csv", "abc", 2, 20, 0, Set.of()));
    private static final String COMMON = """
            clickhouse-lock load, format 1
            database=etl
            table=events
            id=a.csv
            owner=node
            startedAt=5
            token=7
            plannedAt=9
            uptime=60
            moves=1
            0.source=0
            0.database=etl
            0.table=events
            0.partitions=202501,2,3,4
            """;

    @Test
    void formatOneIsRead() {
        String text = COMMON + "mode=APPEND\ndigest=abc\nrows=2\nbytes=20\nfollows=0\n0.keyLength=1\n";
        Plan.Move move = new Plan.Move(true, 0, TABLE, "", Set.of(), MARKS, null);

        assertThat(Manifest.parse(TABLE, text))
                .contains(new Manifest(
                        LOAD,
                        new Plan(
                                MEMBERS,
                                9,
                                7,
                                null,
                                new Plan.Remainder(List.of(move), new ServerClock(9, 60), false),
                                null)));
    }

    @Test
    void formatTwoIsReadAndWritten() {
        String text = COMMON + """
                mode=APPEND (format 2\\: upgrade this node)
                version=10
                partlyIn=true
                identity=u
                since=1
                member0.partitions=
                ignoreViews=false
                doubt=why
                undecided=202501_1_1_0
                members=1
                member0.id=a.csv
                member0.digest=abc
                member0.rows=2
                member0.bytes=20
                member0.follows=0
                0.identity=u
                0.appends=true
                0.views=v/t
                """;
        Manifest manifest = new Manifest(
                LOAD,
                new Plan(
                        MEMBERS,
                        10,
                        7,
                        new Plan.Origin("u", 1, false),
                        new Plan.Remainder(
                                List.of(new Plan.Move(true, 0, TABLE, "u", Set.of("v/t"), MARKS, null)),
                                new ServerClock(9, 60),
                                true),
                        new Plan.Doubt("why", List.of("202501_1_1_0"))));

        assertThat(Manifest.parse(TABLE, text)).contains(manifest);
        assertThat(manifest.text().lines().filter(line -> !line.startsWith("#")))
                .containsExactlyInAnyOrderElementsOf(text.lines().toList());
    }
}
