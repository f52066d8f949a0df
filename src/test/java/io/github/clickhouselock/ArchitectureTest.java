package io.github.clickhouselock;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.simpleName;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Holds the layout that the architecture page lists: imports point down it. */
class ArchitectureTest {
    private static final String API = "io.github.clickhouselock";
    private static final String[] ADAPTERS = {
        API + ".camel..", API + ".spring..", API + ".micrometer..", API + ".shedlock..", API + ".cli.."
    };
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(location -> !location.matches(Pattern.compile(".*/(test|test-classes|testkit)/.*")))
            .importPackages(API);

    /** Each package with its line in the page's list. */
    private static Map<String, Integer> documentedLayers() throws IOException {
        List<String> lines = Files.readString(Path.of("docs", "architecture.md"))
                .split("```", -1)[1]
                .strip()
                .lines()
                .toList();
        Map<String, Integer> layers = new HashMap<>();
        for (int line = 0; line < lines.size(); line++) {
            for (String name : lines.get(line).split("  ", -1)[0].split(" ", -1)) {
                layers.put(name.equals("(root)") ? API : API + "." + name, line);
            }
        }
        return layers;
    }

    @Test
    void everyPackageIsListedAndImportsOnlyFromThoseBelowIt() throws IOException {
        Map<String, Integer> layers = documentedLayers();

        assertThat(CLASSES.stream().map(JavaClass::getPackageName).distinct())
                .containsExactlyInAnyOrderElementsOf(layers.keySet());
        assertThat(CLASSES.stream()
                        .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
                        .filter(use -> {
                            String from = use.getOriginClass().getPackageName();
                            String to = use.getTargetClass().getPackageName();
                            return !from.equals(to) && layers.containsKey(to) && layers.get(to) <= layers.get(from);
                        })
                        .map(use -> use.getDescription()))
                .isEmpty();
    }

    @Test
    void onlyAdaptersKnowFrameworks() {
        noClasses()
                .that()
                .resideOutsideOfPackages(ADAPTERS)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("org.apache.camel..", "org.springframework..", "io.micrometer..")
                .check(CLASSES);
    }

    @Test
    void adaptersGoThroughTheApi() {
        noClasses()
                .that()
                .resideInAnyPackage(ADAPTERS)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(API + ".engine..", API + ".store..")
                .check(CLASSES);
        // A user's rows can have JDBC's values in them.
        noClasses()
                .that()
                .resideInAnyPackage(ADAPTERS)
                .and()
                .doNotHaveSimpleName("MapRows")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("java.sql..")
                .check(CLASSES);
    }

    @Test
    void theLoadersDecisionsReachNoServerAndWriteNoSql() {
        noClasses()
                .that()
                .resideInAnyPackage(API + ".load.run", API + ".load.model")
                .should()
                .dependOnClassesThat(
                        resideInAnyPackage(API, API + ".store.session", API + ".store.connect", "java.sql..")
                                .or(simpleName("Sql")))
                .check(CLASSES);
    }

    @Test
    void theLoadersPackageHasOnlyWhatAUserNames() {
        classes()
                .that()
                .resideInAPackage(API + ".load")
                .and()
                .areTopLevelClasses()
                .and()
                .doNotHaveSimpleName("package-info")
                .should()
                .bePublic()
                .check(CLASSES);
    }

    @Test
    void theEngineKnowsOnlyTheStoreInterface() {
        noClasses()
                .that()
                .resideInAPackage(API + ".engine..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(API + ".store.*", "java.sql..")
                .check(CLASSES);
    }
}
