package io.github.clickhouselock.examples.reload;

import static io.github.clickhouselock.examples.reload.Scenes.check;
import static io.github.clickhouselock.examples.reload.Scenes.say;

import java.nio.file.Files;
import java.nio.file.Path;

/** Loads four years of weather twice: with plain inserts, and with loads. The argument is a folder for files and logs. */
public final class Demo {
    private static final String COMPLETE = "1,461 rows, 4,426.0 mm";

    private Demo() {}

    public static void main(String[] args) throws Exception {
        Path folder = Files.createDirectories(Path.of(args[0]));
        withoutTheLock(new Site(Files.createTempDirectory(folder, "unlocked-")));
        withTheLock(new Site(Files.createTempDirectory(folder, "locked-")));
    }

    private static void withoutTheLock(Site site) throws Exception {
        System.out.println("1. With a plain INSERT");
        try (var scenes = new Scenes(site, false)) {
            scenes.aBacklogArrives();
            scenes.aNodeFreezesAsItSends("INSERT", "2015-12");
            say("RESULT: " + site.weather());
            check(!site.weather().equals(COMPLETE), "some days are in the table more than once");
        }
    }

    private static void withTheLock(Site site) throws Exception {
        System.out.println("\n2. With operation=load");
        try (var scenes = new Scenes(site, true)) {
            scenes.aBacklogArrives();
            scenes.aMalformedFileArrives("2013-03");
            scenes.yearsArrive("2012", "2013", "2014");
            scenes.aNodeIsKilledBetweenTheTableAndItsView("2015");
            check(!scenes.aNodeFreezesAsItSends("REPLACE PARTITION", "2015-12"), "a stale node publishes nothing");
            say("RESULT: " + site.weather());
            check(site.weather().equals(COMPLETE), "the reloaded table has " + COMPLETE);
            check(site.readings().equals(COMPLETE), "so has the appended table");
            check(site.yearly().equals(COMPLETE), "so has its view");
            check(site.files("archive").size() == 20, "all 20 good files are archived");
            check(site.stagingTables().isEmpty(), "no staging table is left");
        }
    }
}
