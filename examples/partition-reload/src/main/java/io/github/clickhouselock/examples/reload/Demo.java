package io.github.clickhouselock.examples.reload;

import static io.github.clickhouselock.examples.reload.Scenes.check;
import static io.github.clickhouselock.examples.reload.Scenes.say;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.YearMonth;

/** Loads four years of weather twice: without the lock, and with it. The argument is a folder for files and logs. */
public final class Demo {
    private static final String COMPLETE = "1,461 rows, 4,426.0 mm";

    private Demo() {}

    public static void main(String[] args) throws Exception {
        Path folder = Files.createDirectories(Path.of(args[0]));
        withoutTheLock(new Site(Files.createTempDirectory(folder, "unlocked-")));
        withTheLock(new Site(Files.createTempDirectory(folder, "locked-")));
    }

    private static void withoutTheLock(Site site) throws Exception {
        System.out.println("1. Without the lock");
        try (var scenes = new Scenes(site, false)) {
            scenes.filesArrive(YearMonth.of(2012, 1), YearMonth.of(2015, 11));
            scenes.aNodeFreezesBeforeItsSwap("2015-12");
            say("RESULT: " + site.totals());
            check(!site.totals().equals(COMPLETE), "the late swap has erased rows");
        }
    }

    private static void withTheLock(Site site) throws Exception {
        System.out.println("\n2. With the repository, the lock and its guard");
        try (var scenes = new Scenes(site, true)) {
            scenes.filesArrive(YearMonth.of(2012, 1), YearMonth.of(2015, 10));
            scenes.aMalformedFileArrives("2013-03");
            scenes.aNodeIsKilledInMidInsert("2015-11");
            scenes.aNodeFreezesBeforeItsSwap("2015-12");
            say("RESULT: " + site.totals());
            check(site.totals().equals(COMPLETE), "the table has " + COMPLETE);
            check(site.files("archive").size() == 49, "all 49 good files are archived");
            check(scenes.reports(Traps.SWAPPED) == 49, "each was swapped in once");
            check(site.stagingTables().isEmpty(), "no staging table is left");
        }
    }
}
