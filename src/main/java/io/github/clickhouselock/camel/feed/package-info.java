/** Internal: the bodies of Kafka's, S3's and SQL's consumers, known by their headers alone. Not a supported API. */
@NullMarked
package io.github.clickhouselock.camel.feed;

import org.jspecify.annotations.NullMarked;
