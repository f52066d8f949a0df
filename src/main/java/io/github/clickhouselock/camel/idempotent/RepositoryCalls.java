package io.github.clickhouselock.camel.idempotent;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.keys.StoredKeys.Standing;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePropertyKey;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives each call of the repository to the kind of work that it is about. Three rules hold for all of them: in progress
 * is not finished; a key belongs to the work that started it; and a key that nobody works on frees itself. The exchange
 * is null in the forms that have none.
 */
public final class RepositoryCalls {
    private static final Logger LOG = LoggerFactory.getLogger(RepositoryCalls.class);

    private final KeysInProgress keys;
    private final MessageKeys messages;
    private final FileKeys files;
    private final PolledKeys polled;
    private final AtomicBoolean failing = new AtomicBoolean();

    public RepositoryCalls(CamelContext context, Supplier<LockClient> client, KeyTerms terms) {
        keys = new KeysInProgress(client, terms);
        messages = new MessageKeys(keys);
        files = new FileKeys(keys);
        polled = new PolledKeys(context, keys);
    }

    /** Creates the table of marks if it is missing, and proves that it is the right one. */
    public void check() {
        keys.isFinished("check");
    }

    public boolean add(@Nullable Exchange exchange, String key) {
        Caller caller = Caller.find();
        FileWork file = FileWork.askedAboutBy(caller);
        if (caller == Caller.COMPLETION && exchange == null) {
            // A file consumer that is not eager ends its key this way.
            confirm(null, key);
            return true;
        }
        return warningOfOutage(key, () -> {
            if (file != null) {
                return files.start(file, key);
            }
            return switch (caller) {
                case STEP -> messages.start(exchange, key);
                case POLL -> polled.start(key, Caller.type());
                case APPLICATION, FILE_POLL, COMPLETION, OTHER_CAMEL ->
                    keys.look(key) == Standing.FREE && keys.tryStart(key, ownerOf(exchange)) != null;
            };
        });
    }

    private static StartedKey.Work ownerOf(@Nullable Exchange starter) {
        if (starter == null) {
            return StartedKey.ANYONE;
        }
        // Camel hands an exchange's completion on to a copy, as through seda, so any original may end the key.
        return ending -> ending == null || !isDuplicate(ending);
    }

    public boolean contains(String key) {
        Caller caller = Caller.find();
        FileWork file = FileWork.askedAboutBy(caller);
        if (file != null) {
            // A consumer that is not eager only asks, and would then work on the file beside another node.
            return !warningOfOutage(key, () -> files.start(file, key));
        }
        return switch (caller) {
            case STEP -> keys.isFinished(key);
            case POLL, FILE_POLL -> keys.lookInPoll(key) != Standing.FREE;
            case APPLICATION, COMPLETION, OTHER_CAMEL -> keys.look(key) != Standing.FREE;
        };
    }

    public void confirm(@Nullable Exchange exchange, String key) {
        Caller caller = Caller.find();
        StartedKey entry = endedBy(caller, exchange, key);
        if (entry != null && keys.finish(entry)) {
            entry.work().finished(entry);
        } else if (exchange == null || !isDuplicate(exchange)) {
            // With skipDuplicate=false a duplicate runs too, and says nothing about the original.
            keys.mark(key);
        }
    }

    public boolean remove(@Nullable Exchange exchange, String key) {
        Caller caller = Caller.find();
        StartedKey entry = endedBy(caller, exchange, key);
        if (entry == null) {
            return caller == Caller.APPLICATION && exchange == null && keys.forget(key);
        }
        return (caller != Caller.APPLICATION && entry.work().givesBackLater(caller)) || keys.giveBack(entry);
    }

    public void clear() {
        keys.forgetAll();
    }

    private @Nullable StartedKey endedBy(Caller caller, @Nullable Exchange exchange, String key) {
        StartedKey entry = keys.started(key);
        boolean applicationsWord = caller == Caller.APPLICATION && (exchange == null || !isDuplicate(exchange));
        return entry != null && (applicationsWord || entry.work().isEndedBy(exchange)) ? entry : null;
    }

    private static boolean isDuplicate(Exchange exchange) {
        return exchange.getProperty(ExchangePropertyKey.DUPLICATE_MESSAGE, false, Boolean.class);
    }

    // A read lock swallows the exception.
    private boolean warningOfOutage(String key, BooleanSupplier start) {
        try {
            boolean isNew = start.getAsBoolean();
            failing.set(false);
            return isNew;
        } catch (LockStoreException e) {
            if (!failing.getAndSet(true)) {
                LOG.warn(
                        "Cannot tell whether key {} is new, so it is not started: {}", Text.quote(key), e.getMessage());
            }
            throw e;
        }
    }
}
