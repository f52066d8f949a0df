package io.github.clickhouselock.camel.idempotent;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import java.io.File;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.camel.CamelContext;
import org.apache.camel.Endpoint;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePropertyKey;
import org.apache.camel.Expression;
import org.apache.camel.component.file.FileEndpoint;
import org.apache.camel.component.file.GenericFile;
import org.apache.camel.component.file.GenericFileConsumer;
import org.apache.camel.component.file.GenericFileEndpoint;
import org.apache.camel.spi.IdempotentRepository;
import org.apache.camel.support.ExpressionAdapter;
import org.apache.camel.support.service.ServiceHelper;
import org.jspecify.annotations.Nullable;

/**
 * Records which files one endpoint works on. Camel gives a repository only keys, computes each again at the end, and on
 * some failures never ends it. But it always tells its in-progress repository of a file's start and end, by a path that
 * does not change. So this stands in front of that repository and of the key's expression, and passes every call on.
 */
final class FileWatch implements IdempotentRepository {
    /** The file that this thread's poll is deciding on. */
    private static final ThreadLocal<Candidate> CANDIDATE = new ThreadLocal<>();

    private final GenericFileEndpoint<?> endpoint;
    private final IdempotentRepository inProgress;
    private volatile @Nullable Expression keyExpression;
    private final Map<String, FileWork> works = new ConcurrentHashMap<>();

    private volatile @Nullable FileWork lastListed;

    private record Candidate(FileWatch watch, String path, FileWork work) {}

    private FileWatch(GenericFileEndpoint<?> endpoint) {
        this.endpoint = endpoint;
        inProgress = endpoint.getInProgressRepository();
    }

    /** Any repository but Camel's own may be a wrapper of ours. For one that is not, the watch changes nothing. */
    static synchronized void installOn(Endpoint candidate) {
        if (!(candidate instanceof GenericFileEndpoint<?> files)) {
            return;
        }
        if (files.getInProgressRepository() instanceof FileWatch watch) {
            watch.wrapExpressions();
        } else if (mayBeOurs(files.getIdempotentRepository()) || mayBeOurs(files.getInProgressRepository())) {
            FileWatch watch = new FileWatch(files);
            files.setInProgressRepository(watch);
            watch.wrapExpressions();
        }
    }

    private static boolean mayBeOurs(@Nullable IdempotentRepository repository) {
        return repository != null && !Caller.isCamels(repository.getClass());
    }

    static boolean isConsumer(Class<?> type) {
        return GenericFileConsumer.class.isAssignableFrom(type);
    }

    private void wrapExpressions() {
        if (!(endpoint.getIdempotentKey() instanceof Key)) {
            keyExpression = endpoint.getIdempotentKey();
            endpoint.setIdempotentKey(new Key(keyExpression));
        }
        if (endpoint.getPreMove() != null && !(endpoint.getPreMove() instanceof MoveIfHeld)) {
            endpoint.setPreMove(new MoveIfHeld(endpoint.getPreMove()));
        }
        if (endpoint.getMoveFailed() != null && !(endpoint.getMoveFailed() instanceof MoveIfHeld)) {
            endpoint.setMoveFailed(new MoveIfHeld(endpoint.getMoveFailed()));
        }
    }

    /** For the endpoint of a route that is starting. */
    static void refuseIgnoredOptions(Endpoint consumed) {
        if (consumed instanceof GenericFileEndpoint<?> files
                && files.getInProgressRepository() instanceof FileWatch watch) {
            watch.refuseIgnoredOptions();
        }
    }

    private void refuseIgnoredOptions() {
        IgnoredOptions.refuse(endpoint, mayBeOurs(inProgress));
    }

    private boolean hasIdempotentReadLock() {
        return String.valueOf(endpoint.getReadLock()).startsWith("idempotent");
    }

    /** The work of the file that an exchange was made for, if its endpoint is watched. */
    static @Nullable FileWork workOf(Exchange exchange) {
        return exchange.getFromEndpoint() instanceof GenericFileEndpoint<?> files
                        && files.getInProgressRepository() instanceof FileWatch watch
                        && exchange.getProperty(ExchangePropertyKey.FILE_EXCHANGE_FILE) instanceof GenericFile<?> file
                ? watch.works.get(listedPath(file))
                : null;
    }

    /** Also after {@code preMove}. */
    private static String listedPath(GenericFile<?> file) {
        return requireNonNullElse(file.getCopyFromAbsoluteFilePath(), file.getAbsoluteFilePath());
    }

    @Override
    public boolean contains(String path) {
        dropCandidate();
        boolean known = inProgress.contains(path);
        if (!known) {
            CANDIDATE.set(new Candidate(this, path, new FileWork()));
        }
        return known;
    }

    @Override
    public boolean add(String path) {
        // The consumer of a pollEnrich has no route whose start could be refused.
        refuseIgnoredOptions();
        FileWork work = requireNonNullElseGet(candidate(path), FileWork::new);
        CANDIDATE.remove();
        FileWork.askAboutNothing();
        boolean added = false;
        try {
            added = inProgress.add(path);
            if (added) {
                work.listAfter(lastListed, path);
                lastListed = work;
            }
            return added;
        } finally {
            FileWork ended = added ? works.put(path, work) : work;
            if (ended != null) {
                ended.end();
            }
        }
    }

    @Override
    public boolean remove(String path) {
        dropCandidate();
        FileWork work = works.remove(path);
        if (work != null) {
            work.end();
        }
        return inProgress.remove(path);
    }

    private @Nullable FileWork candidate(String path) {
        Candidate candidate = CANDIDATE.get();
        return candidate != null
                        && candidate.watch().equals(this)
                        && candidate.path().equals(path)
                ? candidate.work()
                : null;
    }

    /** One that the poll did not add was turned down, perhaps by a wrapper after its key had been started. */
    private static void dropCandidate() {
        Candidate passedOver = CANDIDATE.get();
        CANDIDATE.remove();
        FileWork.askAboutNothing();
        if (passedOver != null) {
            passedOver.work().end();
        }
    }

    @Override
    public boolean confirm(String path) {
        return inProgress.confirm(path);
    }

    @Override
    public void clear() {
        inProgress.clear();
    }

    @Override
    public void start() {
        ServiceHelper.startService(inProgress);
    }

    @Override
    public void stop() {
        ServiceHelper.stopService(inProgress);
    }

    private static GenericFile<?> fileOf(Exchange exchange) {
        return exchange.getProperty(ExchangePropertyKey.FILE_EXCHANGE_FILE, GenericFile.class);
    }

    private final class Key extends ExpressionAdapter {
        private final @Nullable Expression users;

        Key(@Nullable Expression users) {
            this.users = users;
        }

        @Override
        public void init(CamelContext context) {
            if (users != null) {
                users.init(context);
            }
        }

        @Override
        public @Nullable Object evaluate(Exchange exchange) {
            GenericFile<?> file = fileOf(exchange);
            String path = listedPath(file);
            FileWork work = works.containsKey(path) ? works.get(path) : candidate(path);
            Supplier<@Nullable String> computed = () -> users == null ? path : users.evaluate(exchange, String.class);
            return work == null ? computed.get() : work.key(() -> new ListedFile(file), computed);
        }

        @Override
        public String toString() {
            return users == null ? "the file's absolute path" : users.toString();
        }
    }

    /** A file whose lease is lost may be another node's by now, so it stays where it is. */
    private final class MoveIfHeld extends ExpressionAdapter {
        private final Expression destination;

        MoveIfHeld(Expression destination) {
            this.destination = destination;
        }

        @Override
        public void init(CamelContext context) {
            destination.init(context);
        }

        @Override
        public @Nullable Object evaluate(Exchange exchange) {
            FileWork work = works.get(listedPath(fileOf(exchange)));
            if (work != null && work.loss().isPresent()) {
                throw work.loss().orElseThrow();
            }
            return destination.evaluate(exchange, Object.class);
        }

        @Override
        public String toString() {
            return destination.toString();
        }
    }

    private final class ListedFile implements FileWork.Listed {
        private final GenericFile<?> file;
        private final long length;
        private final long modified;

        ListedFile(GenericFile<?> file) {
            this.file = file;
            length = file.getFileLength();
            modified = file.getLastModified();
        }

        @Override
        public String name() {
            return file.getRelativeFilePath().replace('\\', '/');
        }

        @Override
        public boolean hasKeyExpression() {
            return keyExpression != null;
        }

        @Override
        public boolean staysWhenFinished() {
            return endpoint.isNoop();
        }

        @Override
        public boolean isReleasedLate() {
            return hasIdempotentReadLock()
                    && endpoint instanceof FileEndpoint
                    && endpoint.getReadLockIdempotentReleaseDelay() > 0
                    && (endpoint.isReadLockIdempotentReleaseAsync()
                            || endpoint.getReadLockIdempotentReleaseExecutorService() != null);
        }

        @Override
        public boolean isAsListed() {
            return !(file.getFile() instanceof File local)
                    || (local.exists()
                            && (keyExpression == null
                                    || (local.length() == length && local.lastModified() == modified)));
        }

        // Camel reads the file's length and time again just before the route.
        @Override
        @SuppressWarnings("unchecked") // the file is this endpoint's own
        public @Nullable String laterKey() {
            Expression key = keyExpression;
            return key == null || (file.getFileLength() == length && file.getLastModified() == modified)
                    ? null
                    : key.evaluate(
                            ((GenericFileEndpoint<Object>) endpoint).createExchange((GenericFile<Object>) file),
                            String.class);
        }
    }
}
