package io.github.clickhouselock.load.stage;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.load.catalog.TargetGraph;
import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.model.TopicPartition;
import io.github.clickhouselock.load.read.Column;
import io.github.clickhouselock.load.read.Piece;
import io.github.clickhouselock.load.read.Unpacked;
import io.github.clickhouselock.load.run.Body;
import java.io.UncheckedIOException;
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
    private final LoadOptions options;
    private final List<String> ids = new ArrayList<>();
    private BodyReader.@Nullable Content content;
    private @Nullable BodyReader reader;
    private @Nullable Tally tally;
    private @Nullable Piece piece;
    private @Nullable List<Column> pieceIsFor;

    public Member(LoadOptions options, Source body) {
        this.body = body;
        this.options = options;
        ids.add(Limits.text("A load's id", requireNonNullElse(options.id(), body.name()), LONGEST_ID));
        if (id().startsWith(TopicPartition.PREFIX)) {
            throw new IllegalArgumentException("Ids that start with " + TopicPartition.PREFIX
                    + " are those of Kafka's positions; give the load another");
        }
        if (options.id() == null && body.file() != null) {
            Path path = body.file().toAbsolutePath().normalize();
            for (int first = path.getNameCount() - 2; first >= 0; first--) {
                ids.add(path.subpath(first, path.getNameCount()).toString());
            }
        }
    }

    public LoadOptions options() {
        return options;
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

    Unpacked unpack(BodyReader opened) {
        return new Unpacked(
                opened, body.name().isEmpty() ? id() : body.name(), options.format(), body.charsetOnceUnpacked());
    }

    /** Its rows, if they can share an upload. It is read once for a table with these columns. */
    public Optional<Piece> piece(TargetGraph graph) {
        if (!graph.columns().equals(pieceIsFor)) {
            pieceIsFor = graph.columns();
            piece = null;
            try {
                if (body.isSmall()) {
                    piece = read(options.progress(), opened -> {
                                try (Unpacked unpacked = unpack(opened)) {
                                    return Piece.of(unpacked, options.reading(graph, "''"));
                                }
                            })
                            .orElse(null);
                }
            } catch (BadData | UncheckedIOException | IllegalArgumentException own) {
                // A load of it alone says what is wrong.
            }
        }
        return Optional.ofNullable(piece);
    }

    /** Frees the memory of its rows. */
    public void dropPiece() {
        piece = null;
        pieceIsFor = null;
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
        if (reader != null && !(mayBeGone && reader.isGone())) {
            reader.requireUnchanged();
        }
    }
}
