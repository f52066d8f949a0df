package io.github.clickhouselock.store.sql;

import com.clickhouse.client.api.ServerException;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.connect.ConnectionProblem;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the driver's exceptions into a cause, a fix, and whether trying again can help. */
public final class Failures {

    public static final String ENABLE_KEEPER_MAP =
            "has KeeperMap switched off: add <keeper_map_path_prefix>/keeper_map</keeper_map_path_prefix> and a <zookeeper> section to every server's config.xml";

    private static final int LONGEST_DETAIL = 400;

    private Failures() {}

    /** {@code ownFix} has the caller's advice for an error code that lasts until someone changes something. */
    public static StoreException explain(Throwable failure, String server, IntFunction<@Nullable String> ownFix) {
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
        String own = ownFix.apply(code);
        String fix = own != null ? own : fix(code);
        if (fix != null) {
            return new StoreException(server + " " + fix + ". It said: " + detail, false, code, failure);
        }
        if (code != 0) {
            return new StoreException(server + " failed: " + detail, true, code, failure);
        }
        ConnectionProblem problem = ConnectionProblem.of(causes(failure).toList());
        return new StoreException(server + " " + problem.advice() + ": " + detail, problem.mayHeal(), 0, failure);
    }

    private static @Nullable String fix(int code) {
        return switch (code) {
            case ErrorCodes.READ_ONLY_USER -> "treats this user as read-only: use a user whose profile has readonly=0";
            case ErrorCodes.DDL_FORBIDDEN ->
                "forbids this user the ALTER and CREATE statements that the lock needs: set allow_ddl=1 in its profile";
            case ErrorCodes.ACCESS_DENIED -> "denied access: grant this user the privilege that it names";
            default ->
                ErrorCodes.BAD_CREDENTIALS.contains(code)
                        ? "rejected the credentials: check username and password"
                        : null;
        };
    }

    public static boolean isKeeperMapOff(Throwable failure) {
        return detail(failure).contains("keeper_map_path_prefix") && code(failure) != ErrorCodes.VIOLATED_CONSTRAINT;
    }

    /** ClickHouse's error code, or zero if it sent none. */
    public static int code(Throwable failure) {
        return serverError(failure).map(ServerException::getCode).orElse(0);
    }

    /** All that the server said; empty if it said nothing. */
    public static String serverMessage(Throwable failure) {
        return serverError(failure).map(ServerException::getMessage).orElse("");
    }

    private static Optional<ServerException> serverError(Throwable failure) {
        return causes(failure)
                .filter(ServerException.class::isInstance)
                .map(ServerException.class::cast)
                .findFirst();
    }

    /** What the server or the driver said, on one line. */
    public static String detail(Throwable failure) {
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
