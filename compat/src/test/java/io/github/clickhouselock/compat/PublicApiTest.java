package io.github.clickhouselock.compat;

import static io.github.clickhouselock.compat.Build.CURRENT;
import static io.github.clickhouselock.compat.Build.RELEASED;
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
import java.io.InputStream;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import javassist.ClassPool;
import javassist.CtClass;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Code that was written or compiled against the release still compiles and links. */
class PublicApiTest {
    private static final String INTERNAL = "io.github.clickhouselock.engine;io.github.clickhouselock.store";

    @ParameterizedTest
    @ValueSource(strings = {"", "-testkit"})
    void isBinaryAndSourceCompatible(String suffix) {
        assertThat(breaks(RELEASED.jar(suffix), CURRENT.jar(suffix))).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "'', LockClient, forceRelease",
        "'', camel/ClickHouseLockComponent, setServerUrl",
        "-testkit, testkit/LocalCluster, stopZooKeeper"
    })
    void theCheckFailsWhenAMethodIsRemoved(String suffix, String type, String method, @TempDir Path folder)
            throws Exception {
        Path damaged = Files.copy(RELEASED.jar(suffix), folder.resolve("damaged.jar"));
        try (FileSystem jar = FileSystems.newFileSystem(damaged)) {
            Path file = jar.getPath("io/github/clickhouselock", type + ".class");
            CtClass changed;
            try (InputStream bytes = Files.newInputStream(file)) {
                changed = new ClassPool(true).makeClass(bytes);
            }
            changed.removeMethod(changed.getDeclaredMethod(method));
            Files.write(file, changed.toBytecode());
        }
        assertThat(breaks(RELEASED.jar(suffix), damaged)).containsPattern("REMOVED METHOD: .* " + method + "\\(");
    }

    /** japicmp's report on the classes that changed incompatibly, or nothing if there are none. */
    private static String breaks(Path before, Path after) {
        Options options = Options.newDefault();
        options.setAccessModifier(AccessModifier.PROTECTED);
        options.setOutputOnlyModifications(true);
        options.addExcludeFromArgument(Optional.of(INTERNAL), false);
        JarArchiveComparatorOptions comparison = JarArchiveComparatorOptions.of(options);
        comparison.setClassPathMode(JarArchiveComparatorOptions.ClassPathMode.TWO_SEPARATE_CLASSPATHS);
        comparison.setOldClassPath(classpath(before, RELEASED));
        comparison.setNewClassPath(classpath(after, CURRENT));

        List<JApiClass> classes = new ArrayList<>(new JarArchiveComparator(comparison)
                .compare(
                        new JApiCmpArchive(before.toFile(), RELEASED.version()),
                        new JApiCmpArchive(after.toFile(), CURRENT.version())));
        assertThat(classes).as("the compared classes").isNotEmpty();
        // Until they are filtered out, package-private members count too.
        new OutputFilter(options).filter(classes);
        // japicmp flags a new class for what it inherits, though nobody used it.
        classes.removeIf(type -> type.getChangeStatus() == JApiChangeStatus.NEW
                || (type.isBinaryCompatible() && type.isSourceCompatible()));
        return classes.isEmpty() ? "" : new StdoutOutputGenerator(options, classes).generate();
    }

    private static List<String> classpath(Path jar, Build build) {
        List<String> entries = new ArrayList<>(List.of(jar.toString()));
        entries.addAll(build.dependencies());
        return entries;
    }
}
