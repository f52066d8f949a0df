package io.github.clickhouselock.load.stage;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.run.Body;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** One body of an attempt, and what has been learnt of it. */
public final class Member implements Body {
    private static final int LONGEST_ID = 1024;

    final Source body;
    private final List<String> ids = new ArrayList<>();
    private BodyReader.@Nullable Content content;
    private @Nullable BodyReader reader;
    private @Nullable Tally tally;

    public Member(LoadOptions options, Source body) {
        this.body = body;
        ids.add(Limits.text("A load's id", requireNonNullElse(options.id(), body.name()), LONGEST_ID));
        if (options.id() == null && body.file() != null) {
            Path path = body.file().toAbsolutePath().normalize();
            for (int first = path.getNameCount() - 2; first >= 0; first--) {
                ids.add(path.subpath(first, path.getNameCount()).toString());
            }
        }
    }

    @Override
    public List<String> ids() {
        return ids;
    }

    @Override
    public boolean canBeReadAgain() {
        return body.canBeReadAgain();
    }

    @Override
    public boolean isQuery() {
        return body.query() != null;
    }

    @Override
    public void read() {
        read(bytes -> {}, opened -> true);
    }

    /** Reads it once more, to its end. */
    <T> T read(LongConsumer progress, Function<BodyReader, T> upload) {
        BodyReader opened = new BodyReader(body, progress);
        reader = opened;
        try {
            T result = upload.apply(opened);
            content = opened.finish();
            return result;
        } finally {
            opened.release();
        }
    }

    void tallied(Tally counted) {
        tally = counted;
    }

    @Override
    public Optional<Tally> tally() {
        return Optional.ofNullable(tally);
    }

    @Override
    public String digest() {
        return requireNonNull(content).digest();
    }

    @Override
    public long bytes() {
        return requireNonNull(content).bytes();
    }

    @Override
    public void requireUnchanged(boolean mayBeGone) {
        if (!(mayBeGone && requireNonNull(reader).isGone())) {
            requireNonNull(reader).requireUnchanged();
        }
    }
}
