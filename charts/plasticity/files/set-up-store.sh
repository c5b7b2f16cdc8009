# Takes NAME=SIZE for each tenant, and gives it a bucket and a user of that name. Other users go; buckets stay.
set -euo pipefail
export MC_HOST_store="http://root:$(</passwords/root)@$SERVER"
until mc mb --ignore-existing store/set-up >/dev/null; do sleep 1; done

# One policy serves all, as a user is named after its bucket. Objects only: no bucket policy, quota or hook.
echo '{"Version": "2012-10-17", "Statement": [
  {"Effect": "Allow", "Action": ["s3:ListBucket", "s3:GetBucketLocation"], "Resource": ["arn:aws:s3:::${aws:username}"]},
  {"Effect": "Allow", "Action": ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"], "Resource": ["arn:aws:s3:::${aws:username}/*"]}
]}' >/tmp/policy.json
mc admin policy create store own-bucket /tmp/policy.json

users=$(mc admin user list store --json)
while read -r line; do
  if [[ $line =~ \"accessKey\":\"(plasticity-[^\"]+)\" && ! -e /passwords/${BASH_REMATCH[1]} ]]; then
    mc admin user remove store "${BASH_REMATCH[1]}"
  fi
done <<<"$users"

# A tenant takes seconds, so those that have not changed are passed over.
earlier=$(mc cat store/set-up/digests 2>/dev/null) || true
: >/tmp/digests
for tenant; do
  name=${tenant%=*}
  digest=$(cat - "/passwords/$name" <<<"$tenant" | sha256sum | tee -a /tmp/digests)
  [[ $earlier != *"$digest"* ]] || continue
  mc mb --ignore-existing "store/$name"
  mc quota set "store/$name" --size "${tenant#*=}"
  mc admin user add store "$name" "$(<"/passwords/$name")"
  [[ $users == *"\"$name\",\"policyName\":\"own-bucket\""* ]] || mc admin policy attach store own-bucket --user "$name"
done
mc cp --quiet /tmp/digests store/set-up/digests
