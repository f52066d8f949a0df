/** The plain Java API. Start with {@link io.github.clickhouselock.LockClient}. */
@NullMarked
package io.github.clickhouselock;

import org.jspecify.annotations.NullMarked;
