package io.github.clickhouselock.examples.reload;

import java.time.YearMonth;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Three nodes on one site, and the things that happen to them. */
final class Scenes implements AutoCloseable {
    private static final long BEGAN = System.nanoTime();

    private final Site site;
    private final List<NodeProcess> nodes = new ArrayList<>();

    Scenes(Site site, boolean locked) throws Exception {
        this.site = site;
        for (int number = 1; number <= 3; number++) {
            nodes.add(new NodeProcess("node-" + number, site.serverUrl, site.home, locked));
        }
        site.await("the nodes to start", () -> reports("is up") == nodes.size());
        say("Three nodes watch " + site.home.resolve("inbox"));
    }

    void filesArrive(YearMonth first, YearMonth last) throws Exception {
        for (YearMonth month = first; !month.isAfter(last); month = month.plusMonths(1)) {
            site.deliver(month + ".csv", Site.weather(month.toString()));
        }
        site.awaitEmptyInbox();
        site.await("the loads to end", () -> site.stagingTables().isEmpty());
        List<Long> shares =
                nodes.stream().map(node -> node.count(Traps.SWAPPED)).toList();
        say("%s files arrive and are loaded %s times, by node %s. The archive has %s of them"
                .formatted(
                        first.until(last, ChronoUnit.MONTHS) + 1,
                        reports(Traps.SWAPPED),
                        shares,
                        site.files("archive").size()));
    }

    void aMalformedFileArrives(String month) throws Exception {
        String before = site.totals();
        String name = month + ".late.csv";
        site.deliver(name, Site.weather(month).replace(month + "-20,", month + "-20,heavy"));
        site.awaitEmptyInbox();
        String reason = site.reason(name).lines().findFirst().orElseThrow();
        say(name + " goes to the error folder: " + reason.substring(0, Math.min(100, reason.length())) + " ...");
        check(site.totals().equals(before), "the table is as it was");
    }

    void aNodeIsKilledInMidInsert(String month) throws Exception {
        NodeProcess victim = trap(Traps.INSERTING, month + ".csv", Site.weather(month));
        site.await("the insert to start", site::isInserting);
        victim.kill();
        say(victim + " gets kill -9 while it inserts " + month + ".csv, and leaves " + site.stagingTables());
        check(site.isInserting(), "its insert runs on in ClickHouse");
        site.awaitEmptyInbox();
        say("The lease runs out, and another node loads the file");
        check(!site.isInserting(), "the dead node's insert was ended");
    }

    void aNodeFreezesBeforeItsSwap(String month) throws Exception {
        NodeProcess sleeper = trap(Traps.BEFORE_SWAP, month + ".csv", Site.weather(month + "-0"));
        sleeper.freeze();
        say(sleeper + " gets SIGSTOP just before it swaps in " + month + ".csv, which has only nine days");
        site.awaitEmptyInbox();
        site.await("the other loads to end", () -> site.stagingTables().size() <= 1);
        site.deliver(month + ".late.csv", Site.weather(month));
        site.awaitEmptyInbox();
        site.await("the other loads to end", () -> site.stagingTables().size() <= 1);
        say("Others load that file, and then the whole month from " + month + ".late.csv: " + site.totals());

        long swaps = sleeper.count(Traps.SWAPPED);
        sleeper.wake();
        site.await("the late swap", () -> sleeper.count(Traps.SWAPPED) > swaps || sleeper.count(Traps.REFUSED) > 0);
        say(sleeper + " wakes and sends its swap, which ClickHouse "
                + (sleeper.count(Traps.REFUSED) > 0 ? "refuses: the lease is gone" : "carries out"));
    }

    long reports(String report) {
        return nodes.stream().mapToLong(node -> node.count(report)).sum();
    }

    private NodeProcess trap(String trap, String file, String text) throws Exception {
        Traps.set(site.home, trap);
        site.deliver(file, text);
        site.await("a node that " + trap, () -> reports(trap) > 0);
        return nodes.stream().filter(node -> node.count(trap) > 0).findFirst().orElseThrow();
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
        nodes.forEach(NodeProcess::kill);
    }
}
