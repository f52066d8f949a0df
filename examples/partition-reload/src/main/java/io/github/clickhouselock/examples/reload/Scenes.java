package io.github.clickhouselock.examples.reload;

import java.time.YearMonth;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;

/** Three nodes on one site, and the things that happen to them. */
final class Scenes implements AutoCloseable {
    private static final long BEGAN = System.nanoTime();

    private final Site site;
    private final Map<String, NodeProcess> nodes = new HashMap<>();
    private final List<Link> links = new ArrayList<>();
    private final List<Trap> traps = new CopyOnWriteArrayList<>();

    Scenes(Site site, boolean locked) throws Exception {
        this.site = site;
        for (String name : List.of("node-1", "node-2", "node-3")) {
            var link = new Link(name, site.serverUrl, traps);
            links.add(link);
            nodes.put(name, new NodeProcess(name, link.serverUrl(), site.home, locked));
        }
        site.await("the nodes to start", () -> nodes.values().stream().allMatch(NodeProcess::isUp));
        say("Three nodes watch the folders in " + site.home);
    }

    void aBacklogArrives() throws Exception {
        for (String year : List.of("2012", "2013", "2014")) {
            site.deliver("months/" + year + "-01-to-12.csv", Site.weather(year));
        }
        for (int number = 1; number <= 11; number++) {
            String month = YearMonth.of(2015, number).toString();
            site.deliver("months/" + month + ".csv", Site.weather(month));
        }
        site.awaitEmptyInboxes();
        say("14 files arrive, with the 1,430 days up to November 2015: " + site.weather());
    }

    void aMalformedFileArrives(String month) throws Exception {
        String before = site.weather();
        String name = month + ".late.csv";
        site.deliver("months/" + name, Site.weather(month).replace(month + "-20,", month + "-20,heavy"));
        site.awaitEmptyInboxes();
        say(name + " goes to the error folder. " + site.reason(name));
        check(site.weather().equals(before), "the table is as it was");
    }

    void yearsArrive(String... years) throws Exception {
        for (String year : years) {
            site.deliver("years/" + year + ".csv", Site.weather(year));
        }
        site.awaitEmptyInboxes();
        say("The files of " + String.join(", ", years) + " are appended to a table with a view: " + site.readings());
    }

    void aNodeIsKilledBetweenTheTableAndItsView(String year) throws Exception {
        Trap trap = trap("MOVE PARTITION.*yearly", "years/" + year + ".csv", Site.weather(year));
        NodeProcess victim = caughtIn(trap);
        victim.kill();
        say("%s gets kill -9 while it appends %s.csv. The table has %s, but its view only %s"
                .formatted(victim, year, site.readings(), site.yearly()));
        check(!site.yearly().equals(site.readings()), "the load is half done");
        site.awaitEmptyInboxes();
        say("The lease runs out, and another node finishes the load");
    }

    /** Returns whether ClickHouse carried out the late statement. */
    boolean aNodeFreezesAsItSends(String statement, String month) throws Exception {
        // An insert of an earlier file may still be on its way, so the trap also looks for the month.
        Trap trap = trap(
                statement + ".*" + month.replace("-", "-?"), "months/" + month + ".csv", Site.weather(month + "-0"));
        NodeProcess sleeper = caughtIn(trap);
        sleeper.freeze();
        say("%s gets SIGSTOP as it sends %s for %s.csv, which has only nine days".formatted(sleeper, statement, month));
        site.awaitEmptyInboxes();
        site.deliver("months/" + month + ".late.csv", Site.weather(month));
        site.awaitEmptyInboxes();
        say("Others load that file, and then the whole month from " + month + ".late.csv: " + site.weather());

        sleeper.wake();
        boolean carriedOut = trap.open();
        say(sleeper + " wakes, and ClickHouse " + (carriedOut ? "carries out" : "refuses") + " its late statement");
        return carriedOut;
    }

    private Trap trap(String statement, String file, String text) throws Exception {
        var trap = new Trap(statement);
        traps.add(trap);
        site.deliver(file, text);
        return trap;
    }

    private NodeProcess caughtIn(Trap trap) throws Exception {
        return Objects.requireNonNull(nodes.get(trap.awaitSender()));
    }

    static void check(boolean holds, String claim) {
        if (!holds) {
            throw new IllegalStateException("Expected that " + claim);
        }
        say("  checked: " + claim);
    }

    static void say(String text) {
        System.out.printf(Locale.ROOT, "%5.1fs  %s%n", (System.nanoTime() - BEGAN) / 1e9, text);
    }

    @Override
    public void close() {
        nodes.values().forEach(NodeProcess::kill);
        links.forEach(Link::close);
    }
}
