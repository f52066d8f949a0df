package io.github.clickhouselock.load.replicas;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.catalog.Alters;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.model.Manifest;
import io.github.clickhouselock.load.model.Progress;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The heads of loads into replicated tables: one row in Keeper for each, which is changed only by compare-and-set. An update of a
 * row that is gone succeeds, so each is followed by a look at the row.
 */
public record Commits(LoadCatalog catalog) {
    private static final String THEN = " PARALLEL WITH ";

    /** Of every target. */
    public static List<Workspace> allHeads(Server server, TableName lockTable) {
        return heads(server, lockTable, "", "NOT startsWith(key, " + Sql.literal(LoadCatalog.SHARE_KEY) + ")");
    }

    /** The heads, with the tables that one server has of them and of workspaces that have ended. */
    public static List<Workspace> joined(List<Workspace> heads, List<Workspace> tables) {
        Map<TableName, Workspace> byStem = new LinkedHashMap<>();
        Stream.concat(heads.stream(), tables.stream())
                .forEach(each -> byStem.merge(each.stem(), each, Workspace::with));
        return List.copyOf(byStem.values());
    }

    private static List<Workspace> heads(Server server, TableName lockTable, String keyPrefix, String condition) {
        TableName table = LoadCatalog.commitsOf(lockTable);
        return server.query(
                "SELECT key, head, manifest, done, runner, replica, waits FROM " + table.sql()
                        + " WHERE manifest != '' AND " + condition,
                row -> new Workspace(
                        new TableName(lockTable.database(), row.getString(1).substring(keyPrefix.length())),
                        Manifest.parse(table, row.getString(3)).orElseThrow(),
                        row.getString(2),
                        List.of(),
                        new Progress(row.getInt(4), row.getString(5), row.getString(6), row.getString(7))));
    }

    List<Workspace> heads(TableName target) {
        return heads(
                catalog.server(),
                catalog.lockTable(),
                catalog.keyPrefix(),
                ofTarget(target) + " AND " + catalog.isThisServer());
    }

    private String ofTarget(TableName target) {
        return "startsWith(key, " + Sql.literal(catalog.keyPrefix() + Workspace.prefix(catalog.lockTable(), target))
                + ")";
    }

    /** As it is now. It fails if its head has another name. */
    Progress progress(Workspace workspace) {
        return heads(
                        catalog.server(),
                        catalog.lockTable(),
                        catalog.keyPrefix(),
                        key(workspace) + " AND " + catalog.stillHas(workspace))
                .stream()
                .findFirst()
                .orElseThrow(() -> StoreException.unavailable(
                        "Another node has ended the " + workspace.load().describe()))
                .progress();
    }

    /** An SQL value. */
    String committedCount(TableName target) {
        return "(SELECT count() FROM " + table() + " WHERE " + ofTarget(target) + " AND head != "
                + Sql.literal(Workspace.STAGED) + ")";
    }

    private String table() {
        return LoadCatalog.commitsOf(catalog.lockTable()).sql();
    }

    private String key(Workspace workspace) {
        return "key = " + Sql.literal(catalog.keyPrefix() + workspace.stem().table());
    }

    private static String head(Workspace workspace) {
        return Sql.literal(requireNonNull(workspace.head()));
    }

    /** A Keeper follower may lag, but once it has acknowledged a write, it shows all that came before. */
    void catchUp() {
        catalog.server()
                .execute(
                        Alters.onlyIf(catalog.isThisServer()) + "INSERT INTO " + table() + " (key) SELECT "
                                + Sql.literal("#sync " + catalog.serverUuid()),
                        Map.of("keeper_map_strict_mode", "0", "max_threads", "1"));
    }

    /** It fails if the row exists. */
    void create(Workspace fresh) {
        execute("INSERT INTO " + table() + " (key, head, manifest) SELECT "
                + Sql.literal(catalog.keyPrefix() + fresh.stem().table()) + ", " + head(fresh) + ", "
                + Sql.literal(fresh.manifest().text()));
    }

    private String update(Workspace workspace, String expected, String done, String others) {
        return "ALTER TABLE " + table() + " UPDATE done = " + done + " + throwIf(NOT (" + expected
                + "), 'Another node has taken over the load'), " + others + " WHERE " + key(workspace);
    }

    /** The steps start again from the first. */
    String storing(Workspace workspace) {
        return update(
                        workspace,
                        "head = " + head(workspace),
                        "0",
                        "manifest = " + Sql.literal(workspace.manifest().text())
                                + ", runner = '', replica = '', waits = ''")
                + THEN
                + Alters.check(catalog.stillHas(workspace));
    }

    void rename(Workspace workspace, Workspace renamed) {
        execute(update(workspace, "head = " + head(workspace), "done", "head = " + head(renamed))
                + THEN
                + Alters.check(catalog.stillHas(renamed)));
    }

    void postpone(Workspace workspace, String reason) {
        execute("ALTER TABLE " + table() + " UPDATE waits = " + Sql.literal(reason) + " WHERE " + key(workspace));
    }

    /**
     * One statement for the steps that follow this progress. It notes each in Keeper, also if its sender has died, and stops
     * before the next once the head has been renamed.
     */
    String publishing(Workspace workspace, Progress from, List<String> steps, String replica) {
        String head = head(workspace);
        StringBuilder sql = new StringBuilder(update(
                workspace,
                "head = " + head + " AND done = " + from.done() + " AND runner = " + Sql.literal(from.runner()),
                "done",
                "runner = " + head + ", replica = " + Sql.literal(replica)));
        for (int i = 0; i < steps.size(); i++) {
            String next = i + 1 < steps.size() ? "if(head = " + head + ", " + head + ", '')" : "''";
            sql.append(THEN)
                    .append(Alters.onlyIf(
                            catalog.hasRow(workspace, "runner = " + head + " AND done = " + (from.done() + i))))
                    .append(steps.get(i))
                    .append(THEN)
                    .append(update(workspace, "runner = " + head, "done + 1", "runner = " + next));
        }
        return sql.toString();
    }

    /** Only while its head has this name. */
    void delete(Workspace workspace, String head) {
        execute("ALTER TABLE " + table() + " DELETE WHERE " + key(workspace) + " AND head = " + Sql.literal(head));
    }

    /** Deletes the heads of shares whose load has none. That is made before them, and one listing of Keeper has both. */
    void deleteOrphanedShares(TableName target) {
        List<String> keys = catalog.server()
                .query(
                        "SELECT key FROM " + table() + " WHERE position(key, "
                                + Sql.literal(Workspace.prefix(catalog.lockTable(), target)) + ") > 0",
                        row -> row.getString(1));
        Set<String> alive = keys.stream()
                .filter(key -> !key.startsWith(LoadCatalog.SHARE_KEY))
                .map(Commits::attemptOf)
                .collect(Collectors.toSet());
        List<String> orphans =
                keys.stream().filter(key -> !alive.contains(attemptOf(key))).toList();
        if (!orphans.isEmpty()) {
            execute("ALTER TABLE " + table() + " DELETE WHERE key IN " + Sql.literals(orphans));
        }
    }

    private static String attemptOf(String key) {
        return key.replaceFirst("(?s).*_([0-9a-f]{16})_[a-z]*$", "$1");
    }

    private void execute(String sql) {
        catalog.server().execute(sql, Alters.settings(catalog.server()));
    }
}
