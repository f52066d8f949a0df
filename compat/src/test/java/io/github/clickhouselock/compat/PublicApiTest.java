package io.github.clickhouselock.compat;

import static io.github.clickhouselock.compat.Build.CURRENT;
import static io.github.clickhouselock.compat.Build.V1_1;
import static org.assertj.core.api.Assertions.assertThat;

import japicmp.cmp.JApiCmpArchive;
import japicmp.cmp.JarArchiveComparator;
import japicmp.cmp.JarArchiveComparatorOptions;
import japicmp.config.Options;
import japicmp.model.AccessModifier;
import japicmp.model.JApiChangeStatus;
import japicmp.model.JApiClass;
import japicmp.output.OutputFilter;
import japicmp.output.stdout.StdoutOutputGenerator;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import javassist.ClassPool;
import javassist.CtClass;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.FieldSource;

/** Code that was written or compiled against a release still compiles and links. */
class PublicApiTest {
    /** The command line has a test of its own. */
    private static List<String> apiPackages() throws IOException {
        String pom = Files.readString(Path.of(System.getProperty("current.directory"), "pom.xml"));
        return Pattern.compile("\\$\\{api\\.root}([a-z/]*)/\\*")
                .matcher(pom)
                .results()
                .map(each -> "io.github.clickhouselock" + each.group(1).replace('/', '.'))
                .toList();
    }

    @ParameterizedTest
    @FieldSource("io.github.clickhouselock.compat.Build#RELEASES")
    void isBinaryAndSourceCompatible(Build release) throws IOException {
        for (String suffix : List.of("", "-testkit")) {
            assertThat(breaks(release, release.jar(suffix), CURRENT.jar(suffix)))
                    .isEmpty();
        }
    }

    @Test
    void theCheckFailsWhenAClassIsRemovedUnlessItWasInternal(@TempDir Path folder) throws IOException {
        Path damaged = Files.copy(V1_1.jar(""), folder.resolve("damaged.jar"));
        try (FileSystem jar = FileSystems.newFileSystem(damaged)) {
            for (String type : List.of(
                    "shedlock/ClickHouseLockProvider", "cli/Main", "internal/Text", "camel/waiting/RouteWaits")) {
                Files.delete(jar.getPath("io/github/clickhouselock", type + ".class"));
            }
        }

        assertThat(breaks(V1_1, V1_1.jar(""), damaged))
                .containsPattern("REMOVED CLASS: .*ClickHouseLockProvider")
                .doesNotContain("cli.Main", "internal.Text", "RouteWaits");
    }

    @ParameterizedTest
    @CsvSource({
        "'', LockClient, forceRelease",
        "'', Lease, writeState",
        "'', camel/ClickHouseLockComponent, setServerUrl",
        "-testkit, testkit/LocalCluster, stopZooKeeper"
    })
    void theCheckFailsWhenAMethodIsRemoved(String suffix, String type, String method, @TempDir Path folder)
            throws Exception {
        Path damaged = Files.copy(V1_1.jar(suffix), folder.resolve("damaged.jar"));
        try (FileSystem jar = FileSystems.newFileSystem(damaged)) {
            Path file = jar.getPath("io/github/clickhouselock", type + ".class");
            CtClass changed;
            try (InputStream bytes = Files.newInputStream(file)) {
                changed = new ClassPool(true).makeClass(bytes);
            }
            changed.removeMethod(changed.getDeclaredMethod(method));
            Files.write(file, changed.toBytecode());
        }
        assertThat(breaks(V1_1, V1_1.jar(suffix), damaged)).containsPattern("REMOVED METHOD: .* " + method + "\\(");
    }

    /** japicmp's report on the classes that changed incompatibly, or nothing if there are none. */
    private static String breaks(Build release, Path before, Path after) throws IOException {
        Options options = Options.newDefault();
        options.setAccessModifier(AccessModifier.PROTECTED);
        options.setOutputOnlyModifications(true);
        options.addIncludeFromArgument(Optional.of(offeredPackages(before)), true);
        JarArchiveComparatorOptions comparison = JarArchiveComparatorOptions.of(options);
        comparison.setClassPathMode(JarArchiveComparatorOptions.ClassPathMode.TWO_SEPARATE_CLASSPATHS);
        comparison.setOldClassPath(classpath(before, release));
        comparison.setNewClassPath(classpath(after, CURRENT));

        List<JApiClass> classes = new ArrayList<>(new JarArchiveComparator(comparison)
                .compare(
                        new JApiCmpArchive(before.toFile(), release.version()),
                        new JApiCmpArchive(after.toFile(), CURRENT.version())));
        assertThat(classes).as("the compared classes").isNotEmpty();
        // Until they are filtered out, package-private members count too.
        new OutputFilter(options).filter(classes);
        // No release had this as API.
        classes.removeIf(type -> type.getFullyQualifiedName().endsWith("LockClient$Internals"));
        // japicmp flags a new class for what it inherits, though nobody used it.
        classes.removeIf(type -> type.getChangeStatus() == JApiChangeStatus.NEW
                || (type.isBinaryCompatible() && type.isSourceCompatible()));
        return classes.isEmpty() ? "" : new StdoutOutputGenerator(options, classes).generate();
    }

    /** Taken from the release, so that packages which come later need no mention here. */
    private static String offeredPackages(Path release) throws IOException {
        try (ZipFile jar = new ZipFile(release.toFile())) {
            return jar.stream()
                    .map(ZipEntry::getName)
                    .filter(name -> name.endsWith(".class"))
                    .map(name -> name.substring(0, name.lastIndexOf('/')).replace('/', '.'))
                    .distinct()
                    .filter(apiPackages()::contains)
                    .collect(Collectors.joining(";"));
        }
    }

    private static List<String> classpath(Path jar, Build build) {
        List<String> entries = new ArrayList<>(List.of(jar.toString()));
        entries.addAll(build.dependencies());
        return entries;
    }
}
