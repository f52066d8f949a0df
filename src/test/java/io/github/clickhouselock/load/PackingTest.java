package io.github.clickhouselock.load;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.support.Slow;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.apache.commons.compress.compressors.CompressorStreamFactory;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Compressed bodies, whole and cut, and bodies beyond the limits. */
class PackingTest extends FileFixture {
    private static final String FIRST = "n\n1\n";
    private static final String SECOND = "2\n3\n";

    private static byte[] pack(String kind, String text) throws IOException {
        var bytes = new ByteArrayOutputStream();
        try (OutputStream out = new CompressorStreamFactory()
                .createCompressorOutputStream(
                        Map.of("gz", "gz", "bz2", "bzip2", "zst", "zstd").get(kind), bytes)) {
            out.write(text.getBytes(UTF_8));
        }
        return bytes.toByteArray();
    }

    private static byte[] join(byte[]... parts) {
        var bytes = new ByteArrayOutputStream();
        Stream.of(parts).forEach(bytes::writeBytes);
        return bytes.toByteArray();
    }

    private static byte[] zip(String... names) throws IOException {
        var bytes = new ByteArrayOutputStream();
        try (var zip = new ZipOutputStream(bytes)) {
            zip.setLevel(0);
            for (String name : names) {
                zip.putNextEntry(new ZipEntry(name));
                zip.write((FIRST + SECOND).getBytes(UTF_8));
            }
        }
        return bytes.toByteArray();
    }

    @BeforeEach
    void createTable() {
        table("n UInt8");
    }

    @ParameterizedTest
    @ValueSource(strings = {"gz", "zst", "bz2"})
    void everyMemberIsReadAndOneThatIsCutOrDamagedLoadsNothing(String kind) throws Exception {
        byte[] first = pack(kind, FIRST);
        byte[] second = pack(kind, SECOND);
        String name = "a.csv." + kind;

        for (int cut : List.of(1, 3, 6, second.length - 5, second.length - 1)) {
            assertThat(rejection(LoadBody.bytes(join(first, Arrays.copyOf(second, cut)))
                            .named(name)))
                    .contains("cut short");
        }
        assertThat(rejection(LoadBody.bytes(join(first, "other bytes".getBytes(UTF_8), second))
                        .named(name)))
                .contains("damaged");
        assertThat(rejection(LoadBody.bytes(new byte[0]).named(name))).contains("cut short");
        assertThat(tables.count("events")).isZero();
        assertThat(rowsOf(into("events"), LoadBody.bytes(join(first, second)).named(name)))
                .isEqualTo("(1),(2),(3)");
    }

    @Test
    void anArchiveLoadsIfItIsWholeAndHasOneFile() throws Exception {
        byte[] one = zip("folder/a.csv", "__MACOSX/._a.csv");
        byte[] damaged =
                new String(one, ISO_8859_1).replaceFirst("2\n3", "7\n3").getBytes(ISO_8859_1);

        assertThat(rejection(LoadBody.bytes(zip("a.csv", "b.csv")).named("a.zip")))
                .contains("archive of 2 files");
        assertThat(rejection(LoadBody.bytes(Arrays.copyOf(one, one.length - 30)).named("a.zip")))
                .contains("cut short");
        assertThat(rejection(LoadBody.bytes(damaged).named("a.zip"))).contains("damaged");
        assertThat(rowsOf(into("events"), LoadBody.bytes(one).named("A.ZIP"))).isEqualTo("(1),(2),(3)");
    }

    @Test
    void aFormatWhoseLibraryIsMissingNamesItAndIsNoFaultOfTheFile() {
        assertThatThrownBy(() -> loader.load(into("events"), csv("a.csv.xz", "x")))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("org.tukaani:xz");
    }

    @Test
    void aRowBeyondTheLimitIsRefusedWithoutBeingKeptOrReadToItsEnd() {
        table("n UInt8, s String");
        InputStream endless = new InputStream() {
            @Override
            public int read() {
                return ' ';
            }

            @Override
            public int read(byte[] chunk, int offset, int most) {
                Arrays.fill(chunk, offset, offset + most, (byte) ' ');
                return most;
            }
        };

        assertThat(rejection(LoadBody.stream(new SequenceInputStream(
                                new ByteArrayInputStream("n,s\n1,a\n".getBytes(UTF_8)), endless))
                        .named("a.csv")))
                .contains("line 3 is longer than 64 MiB");
    }

    @Slow
    @Test
    void aTableAsWideAsTheLimitLoadsAndAWiderFileIsToldTheLimit() throws Exception {
        table(IntStream.range(0, 1_000).mapToObj(i -> "c" + i + " String").collect(Collectors.joining(", ")));
        String header = IntStream.range(0, 1_000).mapToObj(i -> "c" + i).collect(Collectors.joining(",", "", "\n"));

        assertThat(loader.load(into("events"), csv("a.csv", header + "x,".repeat(999) + "x\n"))
                        .rows())
                .isEqualTo(1);
        assertThat(rejection("c0,".repeat(4_999) + "c0\n")).contains("5000 columns", "no fault of the file");
    }

    @Slow
    @Test
    void aBadValueInAWideTableIsBlamedOnItsOwnColumn() throws Exception {
        List<String> types = List.of("UInt32", "String", "Nullable(Decimal(9, 2))", "Date", "Float64");
        List<String> values = List.of("1", "x", "1.5", "2025-01-31", "2.5");
        int most = 100;
        table(IntStream.range(0, most)
                .mapToObj(i -> "c" + i + " " + types.get(i % 5))
                .collect(Collectors.joining(", ")));
        String header = IntStream.range(0, most).mapToObj(i -> "c" + i).collect(Collectors.joining(",", "", "\n"));
        String row =
                IntStream.range(0, most).mapToObj(i -> values.get(i % 5)).collect(Collectors.joining(",", "", "\n"));

        assertThat(loader.load(into("events"), csv("a.csv", header + row)).rows())
                .isEqualTo(1);
        assertThat(rejection(header + row.replaceFirst("2.5\n", "x\n"))).contains("line 2: column 'c99'");
    }
}
