package io.github.clickhouselock.cli;

import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockException;
import io.github.clickhouselock.internal.Defaults;
import io.github.clickhouselock.internal.Durations;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.Feeds;
import io.github.clickhouselock.load.LoadBody;
import io.github.clickhouselock.load.LoadInDoubtException;
import io.github.clickhouselock.load.LoadMode;
import io.github.clickhouselock.load.LoadRejectedException;
import io.github.clickhouselock.load.LoadRequest;
import io.github.clickhouselock.load.LoadResult;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.load.run.SharedAppends;
import java.io.File;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

/** Appends files in their order, or replaces rows with all of them together. */
@Command(
        name = "load",
        description = "Load files into a table, each exactly once.",
        footer = "%nExample: clickhouse-lock load events inbox/*.csv",
        exitCodeListHeading = "Exits with 0, or:%n",
        exitCodeList = {
            "2:Wrong usage",
            "65:A file was rejected, or --check found a problem; an append loads the others",
            "66:A file could not be read; an append loads the others",
            "69:ClickHouse failed, or the table cannot be loaded",
            "70:A load is in doubt",
            "75:The table's lock was busy"
        })
@SuppressWarnings("NullAway.Init") // picocli fills in the fields
final class LoadCommand implements Callable<Integer> {
    private static final String STANDARD_INPUT = "-";
    private static final long TIDYING_SECONDS = 5;

    @ParentCommand
    Commands parent;

    @Parameters(index = "0", paramLabel = "TABLE", description = "The table, as events or db.events.")
    String table;

    @Parameters(index = "1..*", arity = "1..*", paramLabel = "FILE", description = "A file, or - for standard input.")
    List<String> files;

    @Option(names = "--mode", description = "append (the default), replace-partitions or replace-table.")
    String mode = "append";

    @Option(names = "--format", description = "A ClickHouse format. By default the file's extension tells it.")
    @Nullable
    String format;

    @Option(names = "--id", description = "What the ledger knows the load by; the file's name by default.")
    @Nullable
    String id;

    @Option(names = "--setting", paramLabel = "NAME=VALUE", description = "A ClickHouse setting for reading the files.")
    Map<String, String> settings = new LinkedHashMap<>();

    @Option(
            names = "--locale",
            description = "A language tag, such as de-DE, for the order of day and month and the marks in numbers.")
    @Nullable
    String locale;

    @Option(
            names = "--column",
            paramLabel = "NAME=SQL",
            description = "Fill a column from an expression over the fields and _load_id.")
    Map<String, String> columns = new LinkedHashMap<>();

    @Option(
            names = "--max-bad-rows",
            description = "Leave out up to this many rows with a bad value, and keep them; 0 by default.")
    int maxBadRows;

    @Option(names = "--check", description = "List each file's first 100 problems, and change nothing.")
    boolean check;

    @Option(names = "--no-strict", description = "Let ClickHouse turn a value that does not fit into another.")
    boolean noStrict;

    @Option(names = "--ignore-views", description = "Load although materialized views cannot be kept in step.")
    boolean ignoreViews;

    @Option(names = "--timeout", description = "How long to wait for the table's lock; 30s by default.")
    String timeout = Defaults.TIMEOUT;

    @Option(names = "--lease", description = "How long the locks outlive this process; 5m by default.")
    String lease = Defaults.LEASE;

    @Mixin
    Output output;

    private interface Outcomes {
        List<LoadResult> get() throws InterruptedException;
    }

    @Override
    public Integer call() {
        LoadRequest request = request();
        List<Map<String, @Nullable Object>> results = new ArrayList<>();
        CountDownLatch ended = interruptAtExit();
        try (LockClient client = parent.options.server().build();
                Loader loader = new Loader(client)) {
            if (check) {
                return check(loader, request, results);
            }
            requireNoRunAround(client, loader.lockName(table));
            return mode() == LoadMode.APPEND
                    ? append(loader, request, results)
                    : report(files, () -> load(loader, request, files), results);
        } catch (InterruptedException signalled) {
            return ExitStatus.BEFORE_SIGNALS;
        } finally {
            output.ifJson(results);
            ended.countDown();
        }
    }

    /** So that Ctrl-C drops the upload's table. */
    private static CountDownLatch interruptAtExit() {
        CountDownLatch ended = new CountDownLatch(1);
        Thread loading = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            try {
                if (ended.getCount() > 0) {
                    loading.interrupt();
                    ended.await(TIDYING_SECONDS, TimeUnit.SECONDS);
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }));
        return ended;
    }

    private LoadRequest request() {
        if (id != null && files.size() > 1) {
            throw new IllegalArgumentException("--id names one load; give one file, or leave it out");
        }
        if (files.stream().map(file -> Path.of(file).getFileName()).distinct().count() < files.size()) {
            throw new IllegalArgumentException(
                    "Two of the files have one name, which is their id; load each by itself, with --id");
        }
        LoadRequest request = LoadRequest.into(table)
                .withMode(mode())
                .withMaxBadRows(maxBadRows)
                .withStrict(!noStrict)
                .withIgnoreViews(ignoreViews)
                .withTimeout(Durations.parse("--timeout", timeout))
                .withLease(Durations.parse("--lease", lease));
        for (Map.Entry<String, String> setting : settings.entrySet()) {
            request = request.withSetting(setting.getKey(), setting.getValue());
        }
        for (Map.Entry<String, String> column : columns.entrySet()) {
            request = request.withColumn(column.getKey(), column.getValue());
        }
        request = locale == null ? request : request.withLocale(locale);
        request = format == null ? request : request.withFormat(format);
        return id == null ? request : request.withId(id);
    }

    private LoadMode mode() {
        return Stream.of(LoadMode.values())
                .filter(known -> known.name()
                        .replace("_", "")
                        .equalsIgnoreCase(mode.strip().replaceAll("[-_]", "")))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "--mode " + Text.quote(mode) + " is unknown; use append, replace-partitions or replace-table"));
    }

    private static void requireNoRunAround(LockClient client, String lock) {
        String around = System.getenv("CLICKHOUSE_LOCK_ID");
        if (around != null
                && client.status(lock).holders().stream()
                        .anyMatch(holder -> holder.id().equals(around))) {
            throw new IllegalArgumentException("This command is inside a run that holds lock " + Text.quote(lock)
                    + ", for which the load would wait; give that run another name");
        }
    }

    /** Small files in a row share their commits. */
    private int append(Loader loader, LoadRequest request, List<Map<String, @Nullable Object>> results)
            throws InterruptedException {
        int status = 0;
        for (int next = 0; next < files.size(); ) {
            List<LoadBody> small = files.subList(next, files.size()).stream()
                    .takeWhile(LoadCommand::isReadable)
                    .map(file -> LoadBody.file(Path.of(file)))
                    .takeWhile(body -> Feeds.canShare(request, body))
                    .limit(SharedAppends.LARGEST_GROUP)
                    .toList();
            if (small.isEmpty()) {
                List<String> one = List.of(files.get(next++));
                status = Math.max(status, report(one, () -> load(loader, request, one), results));
            }
            LockException failure = null;
            for (Feeds.Ended ended : loader.feeds().appendAll(request, small)) {
                try {
                    status = Math.max(
                            status, report(List.of(files.get(next++)), () -> List.of(ended.result()), results));
                } catch (LockException e) {
                    // Later files of the group may be in, and are reported first.
                    failure = requireNonNullElse(failure, e);
                }
            }
            if (failure != null) {
                throw failure;
            }
        }
        return status;
    }

    private List<LoadResult> load(Loader loader, LoadRequest request, List<String> together)
            throws InterruptedException {
        String first = together.get(0);
        try (Progress progress = together.size() == 1
                ? new Progress(first, first.equals(STANDARD_INPUT) ? 0 : new File(first).length())
                : new Progress("One of " + together.size() + " files", 0)) {
            List<LoadBody> bodies = together.stream().map(LoadCommand::body).toList();
            return mode() == LoadMode.APPEND
                    ? List.of(loader.load(request.withProgress(progress), bodies.get(0)))
                    : loader.replace(request.withProgress(progress), bodies);
        }
    }

    private int report(List<String> together, Outcomes outcomes, List<Map<String, @Nullable Object>> results)
            throws InterruptedException {
        List<LoadResult> loaded;
        try {
            loaded = outcomes.get();
        } catch (LoadRejectedException | LoadInDoubtException | UncheckedIOException e) {
            Terminal.say(e.getMessage()
                    + (together.size() > 1 && !(e instanceof LoadInDoubtException)
                            ? ". The files are one replacement, so none of them was loaded"
                            : ""));
            String outcome = e instanceof LoadRejectedException
                    ? "rejected"
                    : e instanceof LoadInDoubtException ? "in_doubt" : "unreadable";
            together.forEach(file -> results.add(fields(file, outcome, new LoadResult(false, 0), e.getMessage())));
            return ExitStatus.of(e).orElseThrow();
        }
        for (int i = 0; i < together.size(); i++) {
            LoadResult result = loaded.get(i);
            results.add(fields(together.get(i), result.skipped() ? "skipped" : "loaded", result, null));
            output.ifText(together.get(i)
                    + (result.skipped() ? ": skipped, because it is in already" : ": loaded " + result.rows() + " rows")
                    + (result.badRows() > 0
                            ? ", and kept " + result.badRows() + " bad rows in the table of rejects"
                            : ""));
        }
        return 0;
    }

    private int check(Loader loader, LoadRequest request, List<Map<String, @Nullable Object>> results)
            throws InterruptedException {
        int status = 0;
        for (String file : files) {
            List<String> problems;
            try {
                problems = loader.check(request, body(file));
                status = Math.max(status, problems.isEmpty() ? 0 : ExitStatus.REJECTED);
            } catch (UncheckedIOException e) {
                problems = List.of(String.valueOf(e.getMessage()));
                status = ExitStatus.UNREADABLE;
            }
            results.add(Output.row("file", file, "problems", problems));
            (problems.isEmpty() ? List.of("no problems") : problems)
                    .forEach(problem -> output.ifText(file + ": " + problem));
        }
        return status;
    }

    private static boolean isReadable(String file) {
        return !file.equals(STANDARD_INPUT) && Files.isReadable(Path.of(file)) && !Files.isDirectory(Path.of(file));
    }

    private static LoadBody body(String file) {
        if (file.equals(STANDARD_INPUT)) {
            return LoadBody.stream(System.in);
        }
        if (!isReadable(file)) {
            throw new UncheckedIOException(
                    Text.quote(file) + " is not a file that can be read", new NoSuchFileException(file));
        }
        return LoadBody.file(Path.of(file));
    }

    private static Map<String, @Nullable Object> fields(
            String file, String outcome, LoadResult result, @Nullable String reason) {
        return Output.row(
                "file", file, "outcome", outcome, "rows", result.rows(), "badRows", result.badRows(), "reason", reason);
    }
}
