package io.github.clickhouselock;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

/** Imports point one way: adapters, API, engine, store interface. */
class ArchitectureTest {
    private static final String API = "io.github.clickhouselock";
    private static final String[] ADAPTERS = {
        API + ".camel..", API + ".spring..", API + ".micrometer..", API + ".shedlock..", API + ".cli.."
    };
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages(API);

    @Test
    void onlyAdaptersKnowFrameworksOrEachOther() {
        noClasses()
                .that()
                .resideOutsideOfPackages(ADAPTERS)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("org.apache.camel..", "org.springframework..", "io.micrometer..")
                .orShould()
                .dependOnClassesThat()
                .resideInAnyPackage(ADAPTERS)
                .check(CLASSES);
    }

    @Test
    void adaptersGoThroughTheApi() {
        noClasses()
                .that()
                .resideInAnyPackage(ADAPTERS)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(API + ".engine..", API + ".store..", "java.sql..")
                .check(CLASSES);
    }

    @Test
    void camelsHelpersDoNotReachBackIntoTheComponent() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        API + ".camel.hold",
                        API + ".camel.waiting",
                        API + ".camel.monitoring",
                        API + ".camel.idempotent")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(API + ".camel", API + ".camel.cluster")
                .check(CLASSES);
        slices().matching(API + ".camel.(*)").should().beFreeOfCycles().check(CLASSES);
    }

    @Test
    void whatAllLayersShareKnowsNoneOfThem() {
        noClasses()
                .that()
                .resideInAPackage(API + ".internal")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(API, API + ".engine..", API + ".store..")
                .check(CLASSES);
    }

    @Test
    void theEngineKnowsOnlyTheStoreInterface() {
        noClasses()
                .that()
                .resideInAPackage(API + ".engine..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(API, API + ".store.*", "java.sql..")
                .check(CLASSES);
    }

    @Test
    void storesKnowNothingAboveThem() {
        noClasses()
                .that()
                .resideInAPackage(API + ".store..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(API, API + ".engine..")
                .check(CLASSES);
        slices().matching(API + ".store.(*)").should().beFreeOfCycles().check(CLASSES);
    }
}
