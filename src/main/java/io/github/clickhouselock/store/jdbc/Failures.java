package io.github.clickhouselock.store.jdbc;

import com.clickhouse.client.api.ServerException;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StoreException;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the driver's exceptions into a cause, a fix, and whether trying again can help. */
public final class Failures {
    /** The server refused a row before writing anything of its statement. */
    static final int VIOLATED_CONSTRAINT = 469;

    /** The statement's own {@code throwIf} failed it. */
    public static final int THROWN_ON_PURPOSE = 395;

    private static final int LONGEST_DETAIL = 400;
    private static final String ENABLE_KEEPER_MAP =
            "has KeeperMap switched off: add <keeper_map_path_prefix>/keeper_map</keeper_map_path_prefix> and a <zookeeper> section to every server's config.xml";

    private Failures() {}

    static StoreException explain(Throwable failure, String server) {
        if (failure instanceof StoreException explained) {
            return explained;
        }
        Optional<Throwable> error =
                causes(failure).filter(Error.class::isInstance).findFirst();
        if (error.isPresent()) {
            return StoreException.of(error.get());
        }
        int code = code(failure);
        String detail = detail(failure);
        String table = failure instanceof SideTableFailure ? String.valueOf(failure.getMessage()) : "the lock table";
        String fix = detail.contains("keeper_map_path_prefix") ? ENABLE_KEEPER_MAP : fix(code, table);
        if (fix != null) {
            return new StoreException(server + " " + fix + ". It said: " + detail, false, code, failure);
        }
        if (code != 0) {
            return new StoreException(server + " failed: " + detail, true, code, failure);
        }
        ConnectionProblem problem = ConnectionProblem.of(causes(failure).toList());
        return new StoreException(server + " " + problem.advice() + ": " + detail, problem.mayHeal(), 0, failure);
    }

    private static @Nullable String fix(int code, String table) {
        return switch (code) {
            case 192, 193, 194, 516 -> "rejected the credentials: check username and password";
            case 164 -> "treats this user as read-only: use a user whose profile has readonly=0";
            case 392 ->
                "forbids this user the ALTER and CREATE statements that the lock needs: set allow_ddl=1 in its profile";
            case 497 -> "denied access: grant this user the privilege that it names";
            case 81 -> "has no such database: run CREATE DATABASE, or correct the database option";
            case 60 ->
                "no longer has " + table + ": if it was dropped on purpose, restart every client;"
                        + " if several servers answer at this address, use protocol=keeper";
            case 16, 47 -> "has other columns in " + table + " than expected: restore them, or use a new table";
            case 115 -> "lacks a setting that the lock pins: upgrade ClickHouse";
            case 452 -> "forbids a setting that the lock pins: remove that constraint from the user's profile";
            case VIOLATED_CONSTRAINT -> "has a constraint on " + table + " that rejects this row: drop it";
            default -> null;
        };
    }

    /** ClickHouse's error code, or zero if it sent none. */
    public static int code(Throwable failure) {
        return serverError(failure).map(ServerException::getCode).orElse(0);
    }

    private static Optional<ServerException> serverError(Throwable failure) {
        return causes(failure)
                .filter(ServerException.class::isInstance)
                .map(ServerException.class::cast)
                .findFirst();
    }

    private static String detail(Throwable failure) {
        String text = serverError(failure)
                .map(ServerException::getMessage)
                .orElseGet(() ->
                        causes(failure).reduce(failure, (outer, inner) -> inner).toString());
        String line = Text.oneLine(text.strip().replaceAll("\\s+", " "));
        return line.length() > LONGEST_DETAIL ? line.substring(0, LONGEST_DETAIL) + "..." : line;
    }

    private static Stream<Throwable> causes(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause).limit(20);
    }
}
