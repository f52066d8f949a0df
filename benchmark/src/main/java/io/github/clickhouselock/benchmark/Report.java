package io.github.clickhouselock.benchmark;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import org.HdrHistogram.Histogram;

/** The runs of every contender on every work, as a table and a chart. */
final class Report {
    private final Map<Work, Map<String, List<Run>>> runs = new LinkedHashMap<>();

    void add(Work work, String contender, Run run) {
        runs.computeIfAbsent(work, ignored -> new LinkedHashMap<>())
                .computeIfAbsent(contender, ignored -> new ArrayList<>())
                .add(run);
    }

    private static double median(List<Run> rounds, ToDoubleFunction<Run> figure) {
        return rounds.stream().mapToDouble(figure).sorted().toArray()[(rounds.size() - 1) / 2];
    }

    double rate(Work work, String contender) {
        return median(runs.getOrDefault(work, Map.of()).getOrDefault(contender, List.of()), Run::perSecond);
    }

    String table() {
        StringBuilder out = new StringBuilder(
                "| Work | Lock | Cycles/s | p50 ms | p99 ms | Least share | Overlaps |\n|---|---|--:|--:|--:|--:|--:|\n");
        runs.forEach((work, contenders) -> contenders.forEach((name, rounds) -> {
            Histogram all = new Histogram(3);
            rounds.forEach(run -> all.add(run.micros));
            out.append(String.format(
                    Locale.ROOT,
                    "| %s | %s | %,.1f | %,.1f | %,.1f | %s | %s |%n",
                    work.title(),
                    name,
                    median(rounds, Run::perSecond),
                    all.getValueAtPercentile(50) / 1e3,
                    all.getValueAtPercentile(99) / 1e3,
                    work.clients() == 5 ? String.format(Locale.ROOT, "%.2f", median(rounds, Run::fairness)) : "",
                    work.freshNames()
                            ? ""
                            : rounds.stream()
                                    .mapToInt(run -> run.overlaps.get())
                                    .sum()));
        }));
        return out.toString();
    }

    String chart() {
        StringBuilder out = new StringBuilder();
        int y = 0;
        for (Map.Entry<Work, Map<String, List<Run>>> work : runs.entrySet()) {
            y += 30;
            out.append(String.format(
                    "<text x='10' y='%d' font-weight='bold'>%s (cycles/s)</text>%n",
                    y, work.getKey().title()));
            double most = work.getValue().values().stream()
                    .mapToDouble(rounds -> median(rounds, Run::perSecond))
                    .max()
                    .orElse(1);
            for (Map.Entry<String, List<Run>> contender : work.getValue().entrySet()) {
                double rate = median(contender.getValue(), Run::perSecond);
                int width = (int) Math.ceil(440 * rate / most);
                boolean ours = contender.getKey().matches("queue.*|keeper|classic");
                y += 18;
                out.append(String.format(
                        Locale.ROOT,
                        "<text x='130' y='%d' text-anchor='end'>%s</text><rect x='138' y='%d' width='%d' height='13' fill='%s'/><text x='%d' y='%d'>%,.1f</text>%n",
                        y,
                        contender.getKey(),
                        y - 11,
                        width,
                        ours ? "#d9730d" : "#8a94a0",
                        144 + width,
                        y,
                        rate));
            }
        }
        return "<svg xmlns='http://www.w3.org/2000/svg' width='660' height='" + (y + 16)
                + "' font-family='sans-serif' font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n" + out
                + "</svg>\n";
    }
}
